#include "Compile/Legalize/RowOps.h"

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Shapes.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace qopt::codegen {

using OperandAxes = SmallVector<std::pair<OpOperand *, int64_t>>;

static bool becomes(OpOperand &operand, int64_t own, int64_t axis,
                    SizeAnalysis &sizes) {
  Operation *op = operand.getOwner();
  if (!isa<ReshapeOp>(op))
    return mapAxis(operand, own) == axis;
  Extents from = sizes.getExtents(operand.get());
  Extents to = sizes.getExtents(op->getResult(0));
  return from[own] == to[axis] && multiply(ArrayRef(from).take_front(own)) ==
                                      multiply(ArrayRef(to).take_front(axis));
}

/// The operands that have the rows of `op`. Nothing if it cannot compute fewer.
static std::optional<OperandAxes> findOperandAxes(Operation *op, int64_t axis,
                                                  SizeAnalysis &sizes) {
  // Each row of these has an effect besides its result, if only an error.
  if (!isa_and_present<GraphOpInterface>(op) ||
      isa<ObserveOp, ExternalOp, GatherOp, BlockGatherOp, AllReduceOp>(op) ||
      op->hasAttr(attr::kernel))
    return std::nullopt;
  // A cache in pages cannot be cut.
  if (auto attention = dyn_cast<AttentionOp>(op);
      attention && attention.getPaged() && axis == 0)
    return std::nullopt;
  Extent rows = sizes.getExtents(op->getResult(0))[axis];
  auto fused = dyn_cast<TailOpInterface>(op);
  size_t factors = op->getNumOperands() - (fused && fused.getAccumulatorType()
                                               ? fused.getTailOperands().size()
                                               : 0);
  OperandAxes found;
  for (OpOperand &operand : op->getOpOperands()) {
    if (!isa<TensorType>(operand.get().getType()))
      continue;
    for (auto [own, size] : llvm::enumerate(sizes.getExtents(operand.get()))) {
      if (size == 1 || !becomes(operand, own, axis, sizes))
        continue;
      if (size != rows || isa<quant::UniformQuantizedPerAxisType>(
                              getElementType(operand.get())))
        return std::nullopt;
      found.emplace_back(&operand, own);
    }
  }
  if (found.empty() || found.front().first->getOperandNumber() >= factors ||
      isa<quant::UniformQuantizedPerAxisType>(getElementType(op->getResult(0))))
    return std::nullopt;
  return found;
}

std::optional<RowOps> RowOps::find(Operation *last, int64_t axis,
                                   SizeAnalysis &sizes) {
  RowOps found;
  DenseMap<std::pair<Value, int64_t>, unsigned> rowUses;
  SmallVector<std::pair<Operation *, int64_t>> pending = {{last, axis}};
  while (!pending.empty()) {
    auto [op, own] = pending.pop_back_val();
    std::optional<OperandAxes> operands = findOperandAxes(op, own, sizes);
    if (!operands)
      continue;
    found.axes[op] = own;
    for (auto [operand, operandAxis] : *operands) {
      found.operandAxes[operand] = operandAxis;
      Value value = operand->get();
      if (value.hasNUses(++rowUses[{value, operandAxis}]))
        pending.emplace_back(value.getDefiningOp(), operandAxis);
    }
  }
  return found.axes.empty() ? std::nullopt : std::optional(std::move(found));
}

SmallVector<Operation *> RowOps::getOps() const {
  auto ops = llvm::to_vector(llvm::make_first_range(axes));
  llvm::sort(ops, std::mem_fn(&Operation::isBeforeInBlock));
  return ops;
}

SetVector<Value> RowOps::getInputs() const {
  SetVector<Value> inputs;
  for (OpOperand *operand : llvm::make_first_range(operandAxes))
    if (!axes.contains(operand->get().getDefiningOp()))
      inputs.insert(operand->get());
  return inputs;
}

static void setListedSize(auto op, int64_t axis, OpFoldResult size) {
  auto list =
      getMixedValues(op.getStaticSizes(), op.getSizes(), op.getContext());
  list[axis] = size;
  auto [known, symbolic] = decomposeMixedValues(list);
  op.setStaticSizes(known);
  op.getSizesMutable().assign(symbolic);
}

void RowOps::narrow(
    OpFoldResult count,
    function_ref<Value(Value, int64_t, Operation *)> cut) const {
  DenseMap<std::pair<Value, int64_t>, Value> parts;
  for (Operation *op : getOps()) {
    for (OpOperand &operand : op->getOpOperands()) {
      const auto *rows = operandAxes.find(&operand);
      if (rows == operandAxes.end() ||
          axes.contains(operand.get().getDefiningOp()))
        continue;
      Value &part = parts[{operand.get(), rows->second}];
      if (!part)
        part = cut(operand.get(), rows->second, op);
      operand.set(part);
    }
    int64_t axis = axes.lookup(op);
    TypeSwitch<Operation *>(op).Case<ReshapeOp, BroadcastOp>(
        [&](auto listing) { setListedSize(listing, axis, count); });
    Value result = op->getResult(0);
    Shape shape(getShape(result));
    shape[axis] = getConstantIntValue(count).value_or(anySize);
    result.setType(getTensorType(result).clone(shape));
  }
}

} // namespace qopt::codegen
