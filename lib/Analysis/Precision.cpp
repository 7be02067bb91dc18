// Softmax and layer norm magnify rounding errors, and what leads up to them
// (scores, masks, the residual stream) spans more than 8 bits can hold. The
// rows that they give, and those that are added to the residual stream, differ
// so much in size that each needs a scale of its own.

#include "Analysis/Precision.h"

#include "Dialect/Annotations.h"
#include "Dialect/Types.h"

using namespace mlir;

namespace qopt {

using OpOfValue = DenseMap<Value, Operation *>;

static bool carriesPrecision(std::optional<Role> role) {
  return role == Role::Elementwise || role == Role::Movement;
}

/// The values that come from a softmax or a layer norm, with that op.
static OpOfValue findPreciseSources(Block &block) {
  OpOfValue sources;
  for (Operation &op : block) {
    std::optional<Role> role = getRole(&op);
    if (role == Role::Precise)
      sources[op.getResult(0)] = &op;
    if (carriesPrecision(role))
      for (OpOperand *operand : getDataOperands(&op))
        if (Operation *source = sources.lookup(operand->get()))
          sources.try_emplace(op.getResult(0), source);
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

PrecisionNeeds
findPrecisionNeeds(Block &block, const ConstantValues &constants,
                   function_ref<std::optional<bool>(Operation *)> isDynamic) {
  OpOfValue sources = findPreciseSources(block);
  PrecisionNeeds needs;
  auto findReasonForDynamic = [&](OpOperand &use) -> std::string {
    Operation *op = use.getOwner();
    if (!isFloatTensor(use.get()) || constants.contains(use.get()) ||
        getScaleAxes(use).empty())
      return {};
    if (std::optional<bool> asked = isDynamic(op))
      return *asked ? "they were asked for" : "";
    if (getKind(op) != "matmul" || use.getOperandNumber() != 0)
      return {};
    if (Operation *source = sources.lookup(use.get()))
      return "its rows come from " + describe(source);
    Operation *reader = needs.floatReaders.lookup(op->getResult(0));
    if (reader && getKind(reader) == "layer_norm" &&
        constants.contains(op->getOperand(1)))
      return "its rows go to " + describe(reader);
    return {};
  };

  for (Operation &op : llvm::reverse(block)) {
    std::optional<Role> role = getRole(&op);
    if (!role)
      continue;
    for (OpOperand *operand : getDataOperands(&op)) {
      Operation *reader = role == Role::Precise ? &op : nullptr;
      if (carriesPrecision(role))
        reader = needs.floatReaders.lookup(op.getResult(0));
      std::string reason =
          role == Role::Contraction ? findReasonForDynamic(*operand) : "";
      if (!reason.empty()) {
        needs.dynamicUses[operand] = std::move(reason);
        reader = &op;
      }
      // The residual stream feeds matmuls too, but the norm is what it is for.
      if (reader && (getRole(reader) == Role::Precise ||
                     !needs.floatReaders.contains(operand->get())))
        needs.floatReaders[operand->get()] = reader;
    }
  }
  return needs;
}

} // namespace qopt
