// External models, which let the passes work on Linalg in place. One serves all
// structured ops, since their indexing maps and their bodies say what they do.

#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Elementwise.h"
#include "IR/Dialect/Shapes.h"
#include "Import/Linalg/Linalg.h"
#include "Import/Linalg/Rules.h"
#include "Import/Linalg/Scalars.h"

using namespace mlir;

namespace qopt {

using namespace linalg_import;

static Value getYielded(linalg::LinalgOp op) {
  return op.getBlock()->back().getOperand(0);
}

/// Also looks through the ops that spread one number over a tensor.
static std::optional<float> findSplat(Value value) {
  auto op = value.getDefiningOp<linalg::LinalgOp>();
  if (!op) {
    APFloat number(0.0F);
    return matchPattern(value, m_ConstantFloat(&number))
               ? std::optional<float>(number.convertToDouble())
               : std::nullopt;
  }
  auto argument = dyn_cast<BlockArgument>(getYielded(op));
  if (op->getNumResults() != 1 || op.getNumReductionLoops() > 0)
    return std::nullopt;
  return findSplat(argument && argument.getOwner() == op.getBlock()
                       ? op->getOperand(argument.getArgNumber())
                       : getYielded(op));
}

namespace {

struct Meaning {
  Role role = Role::Float;
  StringRef kind;
  SmallVector<unsigned> data;
};

Meaning classifyReduction(linalg::LinalgOp op) {
  std::optional<Accumulation> update = matchAccumulation(op, 0);
  if (!update || op.getNumDpsInputs() == 0)
    return {};
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  bool slides = !maps[0].isProjectedPermutation(/*allowZeroInResults=*/true);
  bool adds = update->function == Function::Add;
  if (update->term == op.getBlock()->getArgument(0)) {
    if (adds)
      return {Role::Average, slides ? "avg_pool" : "sum", {0}};
    return {Role::Movement,
            slides                              ? "max_pool"
            : update->function == Function::Max ? "reduce_max"
                                                : "reduce_min",
            {0}};
  }
  auto product = update->term.getDefiningOp<arith::MulFOp>();
  if (!product || !adds || op.getNumDpsInputs() != 2 || maps[0] == maps[1] ||
      !llvm::all_of(op.getBlock()->getArguments().take_front(2), [&](Value x) {
        return llvm::is_contained(product->getOperands(), x);
      }))
    return {};
  return {Role::Contraction, slides ? "conv" : "matmul", {0, 1}};
}

Meaning classifyMap(linalg::LinalgOp op) {
  Meaning meaning{Role::Elementwise};
  for (OpOperand *input : op.getDpsInputOperands())
    if (isa<RankedTensorType>(input->get().getType()) &&
        !findSplat(input->get()))
      meaning.data.push_back(input->getOperandNumber());
  if (meaning.data.empty() || op.hasIndexSemantics() ||
      op.payloadUsesValueFromOperand(op.getDpsInitOperand(0)))
    return {};
  Operation *last = getYielded(op).getDefiningOp();
  if (getYielded(op) == op.getBlock()->getArgument(meaning.data[0])) {
    bool repeats = op.getIndexingMapsArray()[meaning.data[0]].getNumResults() <
                   op.getNumLoops();
    return {
        Role::Movement, repeats ? "broadcast" : "transpose", {meaning.data[0]}};
  }
  auto isLeaf = [&](Value x) {
    return !x.getDefiningOp() || x.getParentBlock() != op.getBlock() ||
           matchPattern(x, m_Constant()) || x.getType().isInteger(1);
  };
  if (std::optional<Function> function =
          last ? getFunctionOf(last) : std::nullopt;
      function && llvm::all_of(last->getOperands(), isLeaf))
    meaning.kind = stringifyFunction(*function);
  return meaning;
}

std::optional<float> evaluate(linalg::LinalgOp op, ArrayRef<unsigned> data,
                              ArrayRef<float> elements) {
  SmallVector<Attribute> arguments;
  for (OpOperand *input : op.getDpsInputOperands()) {
    const unsigned *at = llvm::find(data, input->getOperandNumber());
    std::optional<float> x = at == data.end() ? findSplat(input->get())
                                              : elements[at - data.begin()];
    Type type = getElementType(input->get());
    if (!x || (!type.isF32() && !type.isInteger(1)))
      return std::nullopt;
    arguments.push_back(type.isF32() ? Attribute(FloatAttr::get(type, *x))
                                     : BoolAttr::get(op.getContext(), *x != 0));
  }
  SmallVector<Attribute> yielded = foldBody(op, arguments);
  if (auto real =
          yielded.empty() ? FloatAttr() : dyn_cast<FloatAttr>(yielded[0]))
    return real.getValueAsDouble();
  auto truth = yielded.empty() ? BoolAttr() : dyn_cast<BoolAttr>(yielded[0]);
  return truth ? std::optional<float>(truth.getValue()) : std::nullopt;
}

Meaning classify(Operation *operation) {
  auto op = cast<linalg::LinalgOp>(operation);
  Meaning meaning;
  if (op->getNumResults() == 1 && op.hasPureTensorSemantics())
    meaning =
        op.getNumReductionLoops() > 0 ? classifyReduction(op) : classifyMap(op);
  if (meaning.kind == "max" && meaning.data.size() == 1 &&
      evaluate(op, meaning.data, -1.0F) == 0.0F)
    meaning.kind = "relu";
  if (meaning.kind.empty())
    meaning.kind = op->getName().getStringRef();
  return meaning;
}

/// The weight's last axis that only the result shares, or else that all do.
std::optional<WeightOperand> findWeight(linalg::LinalgOp op) {
  SmallVector<AffineMap> maps = op.getIndexingMapsArray();
  Shape loops = getLoops(maps[1]);
  for (bool mayIndexInput : {false, true})
    for (int64_t axis : llvm::reverse(llvm::seq(std::ssize(loops))))
      if (loops[axis] != ViewBuilder::unlabeled &&
          maps[2].isFunctionOfDim(loops[axis]) &&
          (mayIndexInput || (!maps[0].isFunctionOfDim(loops[axis]) &&
                             op.getShape(&op->getOpOperand(1))[axis] != 1)))
        return WeightOperand{1, axis};
  return std::nullopt;
}

template <typename Op>
struct StructuredModel
    : QuantizableOpInterface::ExternalModel<StructuredModel<Op>, Op> {
  StringRef getQuantKind(Operation *op) const { return classify(op).kind; }
  Role getQuantRole(Operation *op) const { return classify(op).role; }
  SmallVector<unsigned> getDataOperands(Operation *op) const {
    return classify(op).data;
  }

  std::optional<WeightOperand> getWeightOperand(Operation *op) const {
    return getQuantRole(op) == Role::Contraction
               ? findWeight(cast<linalg::LinalgOp>(op))
               : std::nullopt;
  }

  int64_t getReductionDepth(Operation *op) const {
    if (getQuantRole(op) != Role::Contraction)
      return 0;
    auto structured = cast<linalg::LinalgOp>(op);
    SmallVector<unsigned> loops;
    structured.getReductionDims(loops);
    return multiplySizes(llvm::map_to_vector(loops, [&](unsigned loop) {
      return structured.getStaticLoopRanges()[loop];
    }));
  }

  std::optional<Range> getFixedRange(Operation *op) const {
    std::optional<Function> function = symbolizeFunction(getQuantKind(op));
    return function ? getBounds(*function) : std::nullopt;
  }

  std::optional<float> evaluateElement(Operation *op,
                                       ArrayRef<float> elements) const {
    return evaluate(cast<linalg::LinalgOp>(op), getDataOperands(op), elements);
  }
};

template <typename Op>
struct TensorModel
    : QuantizableOpInterface::ExternalModel<TensorModel<Op>, Op> {
  StringRef getQuantKind(Operation *op) const {
    if (isa<tensor::CollapseShapeOp, tensor::ExpandShapeOp>(op))
      return "reshape";
    return isa<tensor::ExtractSliceOp>(op) ? "slice"
                                           : op->getName().stripDialect();
  }

  Role getQuantRole(Operation *op) const {
    // Only zero is sure to have a code.
    if (auto pad = dyn_cast<tensor::PadOp>(op);
        pad && (!pad.getConstantPaddingValue() ||
                findSplat(pad.getConstantPaddingValue()) != 0.0F))
      return Role::Float;
    return isa<linalg::SoftmaxOp>(op) ? Role::Precise : Role::Movement;
  }

  SmallVector<unsigned> getDataOperands(Operation *op) const {
    return llvm::to_vector(
        llvm::seq(isa<tensor::ConcatOp>(op) ? op->getNumOperands() : 1));
  }
};

template <template <typename> class Model, typename... Ops>
void attach(MLIRContext &context) {
  (Ops::template attachInterface<Model<Ops>>(context), ...);
}

} // namespace

void registerLinalgModels(DialectRegistry &registry) {
  registry.addExtension(+[](MLIRContext *context, linalg::LinalgDialect *) {
    attach<StructuredModel,
#define GET_OP_LIST
#include "mlir/Dialect/Linalg/IR/LinalgStructuredOps.cpp.inc"
           >(*context);
    attach<TensorModel, linalg::SoftmaxOp>(*context);
  });
  registry.addExtension(+[](MLIRContext *context, tensor::TensorDialect *) {
    attach<TensorModel, tensor::CollapseShapeOp, tensor::ConcatOp,
           tensor::ExpandShapeOp, tensor::ExtractSliceOp, tensor::PadOp,
           tensor::ReshapeOp>(*context);
  });
}

} // namespace qopt
