#include "IR/Analysis/WeightArguments.h"

#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Shapes.h"

using namespace mlir;

namespace qopt {

static bool changesLayout(Operation *op) {
  return getRole(op) &&
         llvm::is_contained({"reshape", "transpose"}, getKind(op));
}

static double countKnown(Value tensor) {
  double count = 1;
  for (int64_t size : getShape(tensor))
    count *= size == anySize ? 1 : size;
  return count;
}

/// A matmul that has a second factor for each batch multiplies two activations.
static bool isWeight(OpOperand &use) {
  auto op = cast<QuantizableOpInterface>(use.getOwner());
  std::optional<WeightOperand> weight = op.getWeightOperand();
  if (!weight || weight->number != use.getOperandNumber() ||
      isa<QoptDialect>(op->getDialect()) ||
      !llvm::all_of(getDataOperands(op), [](OpOperand *factor) {
        return isFloatTensor(factor->get());
      }))
    return false;
  double depth = op.getReductionDepth();
  return op.getQuantKind() == "conv" ||
         countKnown(getDataOperands(op)[0]->get()) * countKnown(use.get()) <=
             depth * depth * countKnown(op->getResult(0));
}

static bool isReadAsWeight(Value argument) {
  bool isRead = false;
  for (SmallVector<Value> views = {argument}; !views.empty();)
    for (OpOperand &use : views.pop_back_val().getUses()) {
      Operation *user = use.getOwner();
      if (changesLayout(user))
        views.push_back(user->getResult(0));
      if (getRole(user) != Role::Contraction)
        continue;
      if (!isWeight(use))
        return false;
      isRead = true;
    }
  return isRead;
}

void markWeightArguments(func::FuncOp function) {
  if (usesFirstDefaults(function))
    return;
  for (auto [number, argument] : llvm::enumerate(function.getArguments()))
    if (!function.getArgAttr(number, attr::weight) && isFloatTensor(argument) &&
        getTensorType(argument).hasStaticShape() && isReadAsWeight(argument))
      function.setArgAttr(number, attr::weight,
                          BoolAttr::get(function.getContext(), true));
}

bool isWeightArgument(Value value) {
  while (changesLayout(value.getDefiningOp()))
    value = getDataOperands(value.getDefiningOp())[0]->get();
  auto argument = dyn_cast<BlockArgument>(value);
  if (!argument || !argument.getOwner()->isEntryBlock())
    return false;
  Operation *owner = argument.getOwner()->getParentOp();
  unsigned number = argument.getArgNumber();
  if (auto control = dyn_cast<ControlFlowOpInterface>(owner))
    return number >= control.getCarried() + control.getScanned() &&
           isWeightArgument(control.getInputs()[number]);
  auto function = dyn_cast<func::FuncOp>(owner);
  return function && function.getArgAttr(number, attr::weight) ==
                         BoolAttr::get(value.getContext(), true);
}

} // namespace qopt
