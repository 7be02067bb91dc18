#include "IR/Dialect/Shapes.h"

using namespace mlir;

namespace qopt {

LogicalResult SnapOp::inferSizes(SizeRule &rule,
                                 SmallVectorImpl<Extent> &shape) {
  shape = rule.getExtents(getInput());
  for (Value operand : getOperands())
    if (!rule.requireBroadcast(rule.getExtents(operand), shape))
      return emitOpError("(C1) cannot broadcast ")
             << formatShape(getShape(operand)) << " to "
             << formatShape(getShape(getInput()));
  return success();
}

LogicalResult AllReduceOp::inferSizes(SizeRule &rule,
                                      SmallVectorImpl<Extent> &shape) {
  if (getCombiner() != Combiner::Min && getCombiner() != Combiner::Max)
    return emitOpError("(C1) needs min or max");
  shape = rule.getExtents(getInput());
  return success();
}

LogicalResult GatherGradOp::inferSizes(SizeRule &rule,
                                       SmallVectorImpl<Extent> &shape) {
  ArrayRef<int64_t> gradient = getShape(getGradient());
  ArrayRef<int64_t> indices = getShape(getIndices());
  if (getAxis() > gradient.size() ||
      getAxis() + indices.size() > gradient.size() ||
      gradient.slice(getAxis(), indices.size()) != indices)
    return emitOpError("(C1) does not find ")
           << formatShape(indices) << " at axis " << getAxis() << " of "
           << formatShape(gradient);
  shape = rule.getExtents(getGradient());
  Extent *first = shape.begin() + getAxis();
  shape.insert(shape.erase(first, first + indices.size()), getSize());
  return success();
}

} // namespace qopt
