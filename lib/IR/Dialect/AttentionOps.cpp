#include "IR/Dialect/Shapes.h"

using namespace mlir;

namespace qopt {

LogicalResult AttentionOp::inferSizes(SizeRule &rule,
                                      SmallVectorImpl<Extent> &shape) {
  shape = rule.getExtents(getQueries());
  Extents keys = rule.getExtents(getKeys());
  Extents values = rule.getExtents(getValues());
  int64_t heads = getShape(getQueries())[2], groups = getShape(getKeys())[1];
  if (heads < 1 || groups < 1 || heads % groups != 0 || values[1] != groups ||
      keys[3] != shape[3] ||
      !rule.unify(shape[0], keys[0], "its keys have another batch") ||
      !rule.unify(shape[0], values[0], "its values have another batch") ||
      !rule.unify(keys[2], values[2], "its keys and values differ in length"))
    return emitOpError("(C1) has queries, keys and values that do not agree");
  if (Value mask = getMask();
      mask && (getRank(mask) < 1 || getRank(mask) > 4 ||
               !rule.unify(keys[2], rule.getExtents(mask).back(),
                           "its mask has another length than its keys") ||
               !rule.requireBroadcast(
                   ArrayRef<Extent>(rule.getExtents(mask)).drop_back(),
                   {shape[0], heads, shape[1]})))
    return emitOpError("(C2) cannot apply a mask of ")
           << formatShape(getShape(mask));
  if (!isWidth(getShape(getKeys())[3], getCoded()) ||
      !isWidth(getShape(getValues())[3], getCoded()))
    return emitOpError("(C3) has heads of a width that it cannot take");
  shape[3] = values[3];
  return success();
}

std::optional<int64_t> AttentionOp::mapAxis(unsigned operand, int64_t axis) {
  if (operand < 3)
    return keepAxisIf(axis == 0 || (operand == 0 && axis == 1), axis);
  axis = alignAxis(*this, operand, axis);
  return keepAxisIf(axis == 0 || axis == 2, axis / 2);
}

LogicalResult AppendOp::inferSizes(SizeRule &rule,
                                   SmallVectorImpl<Extent> &shape) {
  shape = rule.getExtents(getPast());
  Extents added = rule.getExtents(getRows());
  if (getAxis() >= shape.size() || added.size() != shape.size())
    return emitOpError("(C1) needs operands of one rank, which have the axis");
  for (auto [axis, size, other] : llvm::enumerate(shape, added)) {
    if (axis == getAxis())
      size = size + other;
    else if (!rule.unify(size, other,
                         "its rows have another shape than the state; reset "
                         "it before changing the batch"))
      return emitOpError("(C1) has operands that differ on axis ") << axis;
  }
  if (getPaged()
          ? shape.size() != 4 || getAxis() != 2 || !isFloatTensor(getRows()) ||
                !AttentionOp::isWidth(getShape(getRows())[3], getCoded())
          : getCoded() || multiply(ArrayRef(shape).take_front(getAxis())) != 1)
    return emitOpError("(C2) cannot append along this axis in place");
  return success();
}

} // namespace qopt
