#include "IR/Dialect/Shapes.h"

using namespace mlir;

namespace qopt {

FailureOr<Shape> FakeQuantOp::inferShape() {
  return Shape(getShape(getInput()));
}

FailureOr<Shape> SnapOp::inferShape() {
  ArrayRef<int64_t> shape = getShape(getInput());
  for (Value operand : getOperands())
    if (!broadcastsTo(getShape(operand), shape))
      return emitOpError("(C1) cannot broadcast ")
             << formatShape(getShape(operand)) << " to " << formatShape(shape);
  return Shape(shape);
}

FailureOr<Shape> AllReduceOp::inferShape() {
  if (getCombiner() != Combiner::Min && getCombiner() != Combiner::Max)
    return emitOpError("(C1) needs min or max");
  return Shape(getShape(getInput()));
}

FailureOr<Shape> GatherGradOp::inferShape() {
  ArrayRef<int64_t> gradient = getShape(getGradient());
  ArrayRef<int64_t> indices = getShape(getIndices());
  if (getAxis() > gradient.size() ||
      getAxis() + indices.size() > gradient.size() ||
      gradient.slice(getAxis(), indices.size()) != indices)
    return emitOpError("(C1) does not find ")
           << formatShape(indices) << " at axis " << getAxis() << " of "
           << formatShape(gradient);
  Shape shape(gradient.take_front(getAxis()));
  shape.push_back(getSize());
  llvm::append_range(shape, gradient.drop_front(getAxis() + indices.size()));
  return shape;
}

} // namespace qopt
