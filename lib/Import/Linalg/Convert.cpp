// The source is left whole until every op has been tried, since rules look back
// at it, and since an f64 tensor cannot be replaced by its f32 counterpart.

#include "IR/Dialect/Graphs.h"
#include "Import/Linalg/Linalg.h"
#include "Import/Linalg/Rules.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/MLProgram/IR/MLProgram.h"
#include "mlir/Dialect/Quant/IR/Quant.h"

using namespace mlir;

namespace qopt {

using namespace linalg_import;

void registerLinalgDialects(DialectRegistry &registry) {
  registry.insert<cf::ControlFlowDialect, linalg::LinalgDialect,
                  ml_program::MLProgramDialect>();
}

/// Whether erasing `op` loses nothing but its results and its assertions.
static bool onlyComputes(linalg::LinalgOp op) {
  return op.hasPureTensorSemantics() &&
         llvm::all_of(*op.getBlock(), [](Operation &inner) {
           return isa<cf::AssertOp>(inner) || isMemoryEffectFree(&inner);
         });
}

static bool hasScalarBody(linalg::LinalgOp op) {
  return llvm::none_of(*op.getBlock(), [](Operation &inner) {
    return llvm::any_of(inner.getResultTypes(), llvm::IsaPred<ShapedType>);
  });
}

/// JAX's reductions wrap each scalar in a tensor, and take it out again.
static void unwrapScalars(linalg::LinalgOp op) {
  Block &body = *op.getBlock();
  for (auto extract : body.getOps<tensor::ExtractOp>())
    if (auto wrap = extract.getTensor().getDefiningOp<tensor::FromElementsOp>();
        wrap && wrap->getNumOperands() == 1)
      extract.getResult().replaceAllUsesWith(wrap->getOperand(0));
  for (Operation &inner : llvm::make_early_inc_range(llvm::reverse(body)))
    if (isOpTriviallyDead(&inner))
      inner.erase();
}

/// The counterpart of each result, or null.
static SmallVector<Value> convertResults(ViewBuilder &graph, Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (!structured)
    return {convertTensorOp(graph, op)};
  if (!onlyComputes(structured) || !hasScalarBody(structured))
    return {};
  if (Value joined = convertConcatenation(graph, structured))
    return {joined};
  if (Value contraction = convertContraction(graph, structured))
    return {contraction};
  std::optional<Sizes> sizes = getLoopSizes(graph, structured);
  if (!sizes)
    return {};
  Body body(graph, structured, *sizes);
  return llvm::map_to_vector(llvm::seq(op->getNumResults()), [&](auto number) {
    return convertGeneric(graph, structured, body, number);
  });
}

static void findCounterparts(Block &block, Conversion &conversion) {
  OpBuilder builder(block.getParentOp()->getContext());
  // An op that would not verify only shows that the rule does not apply.
  ScopedDiagnosticHandler ignore(builder.getContext(), [](Diagnostic &) {});
  for (Operation &op : block) {
    builder.setInsertionPoint(&op);
    ViewBuilder graph(builder, op.getLoc(), conversion);
    // Asking for its size must not keep an f64 tensor alive.
    if (auto dim = dyn_cast<tensor::DimOp>(op);
        dim && !getStorage(dim.getSource().getType()))
      if (Value source = graph.get(dim.getSource()))
        dim.getSourceMutable().assign(source);
    for (auto [result, built] :
         llvm::zip(op.getResults(), convertResults(graph, &op))) {
      if (!built || !isa<RankedTensorType>(result.getType()))
        continue;
      Type type = getTensorType(result).clone(getComputeType(result.getType()));
      if (tensor::CastOp::areCastCompatible(built.getType(), type))
        conversion.counterparts[result] =
            built.getType() == type
                ? built
                : tensor::CastOp::create(builder, op.getLoc(), type, built);
    }
  }
}

static void replaceAndErase(Block &block, const Conversion &conversion) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(block))) {
    for (Value result : op.getResults())
      if (Value counterpart = conversion.counterparts.lookup(result);
          counterpart && counterpart.getType() == result.getType())
        result.replaceAllUsesWith(counterpart);
    auto structured = dyn_cast<linalg::LinalgOp>(op);
    if (isa<cf::AssertOp>(op) || isOpTriviallyDead(&op) ||
        (structured && op.use_empty() && onlyComputes(structured)))
      op.erase();
  }
}

LogicalResult convertLinalg(func::FuncOp function) {
  function.walk([](linalg::LinalgOp op) {
    if (!hasScalarBody(op))
      unwrapScalars(op);
  });
  for (Block &block : function.getBody()) {
    SmallVector<Block *> graphs = collectGraphs(block);
    for (Block *graph : llvm::reverse(graphs)) {
      Conversion conversion;
      findCounterparts(*graph, conversion);
      replaceAndErase(*graph, conversion);
    }
  }
  // This op cannot stay: upstream would fold it with its dcast, and so lose the
  // rounding.
  WalkResult walk = function.walk([](quant::QuantizeCastOp op) -> WalkResult {
    return emitError(op.getLoc(), "cannot read a 'quant.qcast' to ")
           << op.getType()
           << "; expected a ranked tensor of u8, i8, u16, i16 or i32 codes for "
              "f32";
  });
  return failure(walk.wasInterrupted());
}

/// The rules are tried again, in a block that is then thrown away.
std::string explainRefusal(Operation *op) {
  auto structured = dyn_cast<linalg::LinalgOp>(op);
  if (!structured || !structured.hasPureTensorSemantics())
    return {};
  ScopedDiagnosticHandler ignore(op->getContext(), [](Diagnostic &) {});
  Region scratch;
  OpBuilder builder(op->getContext());
  builder.setInsertionPointToEnd(&scratch.emplaceBlock());
  Conversion conversion;
  ViewBuilder graph(builder, op->getLoc(), conversion);
  std::string cause;
  llvm::raw_string_ostream stream(cause);
  for (Value operand : op->getOperands())
    if (!getComputeType(operand.getType()) && cause.empty())
      stream << "qopt does not compute in " << getElementType(operand);
  if (!cause.empty())
    return cause;
  std::optional<Sizes> sizes = getLoopSizes(graph, structured);
  if (!sizes)
    return "its operands do not give the size of each loop";
  if (Operation *culprit = Body(graph, structured, *sizes).findCulprit()) {
    stream << "its body has '" << culprit->getName() << "'";
    if (culprit->getNumResults() > 0)
      stream << " to " << culprit->getResultTypes()[0];
    return cause + ", which qopt has no counterpart of";
  }
  return structured.getNumReductionLoops() > 0
             ? "its reduction is no sum, extreme or position of an extreme, "
               "or has too many terms"
             : "it does not write each element of its result once";
}

} // namespace qopt
