// Softmax and normalizations magnify rounding errors, and what leads up to them
// (scores, masks, the residual stream) spans more than 8 bits can hold. The
// rows that they give, and those that are added to the residual stream, differ
// so much in size that each needs a scale of its own.

#include "IR/Analysis/Precision.h"

#include "IR/Analysis/Normalizations.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Dialect/Types.h"

using namespace mlir;

namespace qopt {

using Need = FloatReader::Need;

std::string FloatReader::explain() const {
  return "it leads to " + describe(op) +
         (need == Need::OwnRounding     ? ", which takes floats"
          : need == Need::DynamicScales ? ", which finds its scales from floats"
                                        : ", which needs more than 8 bits");
}

DenseSet<Operation *> findSizeSources(Block &block) {
  DenseSet<Operation *> counting, sources;
  SmallVector<Operation *> ops = collectOps(block);
  for (Operation &op : llvm::make_pointee_range(llvm::reverse(ops))) {
    if (isa<ReturnOp>(op) && sources.contains(op.getParentOp()))
      sources.insert(&op);
    bool counts = isa<ReadSizeOp>(op) || counting.contains(&op);
    for (Value operand : op.getOperands()) {
      Operation *producer = operand.getDefiningOp();
      if (!producer || !isa<TensorType>(operand.getType()))
        continue;
      if (sources.contains(&op) ||
          (counts && isFloatTensor(operand) && getKind(&op) == "cast"))
        sources.insert(producer);
      else if (counts && getElementType(operand).isInteger() &&
               !getElementType(operand).isInteger(1))
        counting.insert(producer);
    }
  }
  return sources;
}

Shape getScaleAxes(OpOperand &factor) {
  int64_t rank = getRank(factor.get());
  bool isFirst = factor.getOperandNumber() == 0;
  if (getKind(factor.getOwner()) == "matmul")
    return {rank - (isFirst ? 1 : 2)};
  return llvm::to_vector(llvm::seq<int64_t>(1, isFirst ? rank : 1));
}

namespace {

bool carriesPrecision(std::optional<Role> role) {
  return role == Role::Elementwise || role == Role::Movement;
}

class PrecisionFinder {
public:
  PrecisionFinder(Block &block, const ConstantValues &constants,
                  const PrecisionChoices &choices)
      : block(block), constants(constants), choices(choices),
        readsArithmetic(!usesFirstDefaults(block.getParentOp())) {
    if (readsArithmetic)
      normalizations = findNormalizations(block, constants);
  }

  PrecisionNeeds find() {
    for (Operation &op : block)
      findSource(&op);
    for (Operation &op : llvm::reverse(block)) {
      if (getRole(&op))
        for (OpOperand *operand : getDataOperands(&op))
          visitUse(*operand);
      // Codes do not cross into a graph or out, and an error in a loop's state
      // would add up.
      if (isa<ControlFlowOpInterface, ReturnOp>(op))
        for (Value operand : op.getOperands())
          require(operand, {isa<ReturnOp>(op) ? op.getParentOp() : &op});
    }
    return std::move(needs);
  }

private:
  bool magnifiesErrors(Operation *op) const {
    if (!readsArithmetic || getRole(op) != Role::Elementwise ||
        !isFloatTensor(op->getResult(0)) || choices.isFused(op))
      return false;
    StringRef kind = getKind(op);
    if (kind == "mul")
      return op->getNumOperands() == 2 &&
             op->getOperand(0) == op->getOperand(1);
    if (kind == "div")
      return !constants.contains(getDataOperands(op).back()->get());
    return llvm::is_contained<StringRef>(
        {"log", "sqrt", "rsqrt", "reciprocal", "pow", "exp"}, kind);
  }

  /// What `op` needs for its own sake.
  std::optional<Need> getOwnNeed(Operation *op) const {
    if (normalizations.contains(op))
      return Need::Normalizes;
    if (getRole(op) == Role::Precise)
      return getKind(op).ends_with("_norm") ? Need::Normalizes : Need::Softmax;
    if (magnifiesErrors(op))
      return Need::Magnifies;
    if (choices.roundsForItself(op))
      return Need::OwnRounding;
    return std::nullopt;
  }

  void findSource(Operation *op) {
    if (getRole(op) == Role::Precise || normalizations.contains(op))
      sources[op->getResult(0)] = op;
    else if (carriesPrecision(getRole(op)))
      for (OpOperand *operand : getDataOperands(op))
        if (Operation *source = sources.lookup(operand->get()))
          sources.try_emplace(op->getResult(0), source);
  }

  std::string findReasonForDynamic(OpOperand &use) const {
    Operation *op = use.getOwner();
    if (getRole(op) != Role::Contraction || !isFloatTensor(use.get()) ||
        constants.contains(use.get()) || getScaleAxes(use).empty())
      return {};
    if (std::optional<std::string> asked = choices.dynamic(use))
      return *asked;
    if (getKind(op) != "matmul" || use.getOperandNumber() != 0)
      return {};
    if (Operation *source = sources.lookup(use.get()))
      return "its rows come from " + describe(source);
    FloatReader reader = needs.floatReaders.lookup(op->getResult(0));
    if ((reader.need == Need::Normalizes || reader.need == Need::Magnifies) &&
        constants.contains(op->getOperand(1)))
      return "its rows go to " + describe(reader.op);
    return {};
  }

  void visitUse(OpOperand &use) {
    Operation *op = use.getOwner();
    FloatReader later = needs.floatReaders.lookup(op->getResult(0));
    if (later.op && (carriesPrecision(getRole(op)) ||
                     (getRole(op) == Role::Average && later.crossesAverages)))
      require(use.get(), later);
    if (std::optional<Need> own = getOwnNeed(op))
      require(use.get(), {op, *own, *own == Need::Magnifies});
    if (std::string reason = findReasonForDynamic(use); !reason.empty()) {
      needs.dynamicUses[&use] = std::move(reason);
      if (!choices.roundsForItself(op))
        require(use.get(), {op, Need::DynamicScales});
    }
  }

  /// The residual stream feeds matmuls too, but the norm is what it is for.
  void require(Value value, FloatReader reader) {
    FloatReader &known = needs.floatReaders[value];
    bool crossesAverages = known.crossesAverages || reader.crossesAverages;
    if (!known.op || reader.need > known.need || reader.need >= Need::Softmax)
      known = reader;
    known.crossesAverages = crossesAverages;
  }

  Block &block;
  const ConstantValues &constants;
  const PrecisionChoices &choices;
  /// Whether elementwise ops count for what they compute.
  bool readsArithmetic;
  DenseSet<Operation *> normalizations;
  /// The values that come from a softmax or a normalization, with that op.
  DenseMap<Value, Operation *> sources;
  PrecisionNeeds needs;
};

} // namespace

PrecisionNeeds findPrecisionNeeds(Block &block, const ConstantValues &constants,
                                  const PrecisionChoices &choices) {
  return PrecisionFinder(block, constants, choices).find();
}

} // namespace qopt
