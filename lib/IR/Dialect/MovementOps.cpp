#include "IR/Dialect/Shapes.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace qopt {

/// The op's list of sizes, with what is known of its `index` operands.
template <typename Op>
static FailureOr<Shape> getKnownSizes(Op op) {
  Shape sizes(op.getStaticSizes());
  if (llvm::count(sizes, anySize) != std::ssize(op.getSizes()))
    return op.emitOpError("needs one operand for each symbolic size");
  auto operand = op.getSizes().begin();
  for (int64_t &size : sizes)
    if (size == anySize)
      size = getConstantIntValue(*operand++).value_or(anySize);
  return sizes;
}

static bool isNegative(int64_t size) { return size < 0 && size != anySize; }

/// Moving elements would part them from the scales of their channels.
static LogicalResult checkOneScale(Operation *op) {
  if (isa<quant::UniformQuantizedPerAxisType>(
          getElementType(op->getOperand(0))))
    return op->emitOpError("cannot move codes with a scale for each channel");
  return success();
}

static LogicalResult checkAxis(Operation *op, uint64_t axis) {
  ArrayRef<int64_t> shape = getShape(op->getOperand(0));
  if (axis >= shape.size())
    return op->emitOpError("(C1) has no axis ")
           << static_cast<int64_t>(axis) << " in " << formatShape(shape);
  return checkOneScale(op);
}

static OpFoldResult foldIfSameStaticType(Value input, RankedTensorType type) {
  if (input.getType() == type && type.hasStaticShape())
    return input;
  return {};
}

FailureOr<Shape> ReshapeOp::inferShape() {
  FailureOr<Shape> shape = getKnownSizes(*this);
  if (failed(shape) || failed(checkOneScale(*this)))
    return failure();
  int64_t *remainder = llvm::find(*shape, -1);
  bool hasRemainder = remainder != shape->end();
  if (hasRemainder)
    *remainder = 1;
  if (llvm::any_of(*shape, isNegative))
    return emitOpError("(C1) may have one size of -1, and no other below 0");

  int64_t count = multiplySizes(getShape(getInput()));
  int64_t given = multiplySizes(*shape);
  if (count == anySize || given == anySize) {
    if (hasRemainder)
      *remainder = anySize;
    return shape;
  }
  if (hasRemainder && given != 0) {
    *remainder = count / given;
  } else if (hasRemainder) {
    // While the op is being built, its type has no rank yet.
    auto type = dyn_cast<RankedTensorType>((*this)->getResult(0).getType());
    size_t axis = remainder - shape->begin();
    if (!type || type.getRank() != std::ssize(*shape) ||
        type.isDynamicDim(axis))
      return emitOpError("(C3) cannot tell what -1 stands for in ")
             << formatShape(*getKnownSizes(*this));
    *remainder = type.getDimSize(axis);
  }
  if (multiplySizes(*shape) != count)
    return emitOpError("(C2) cannot reshape ")
           << formatShape(getShape(getInput())) << " to "
           << formatShape(*getKnownSizes(*this));
  return shape;
}

OpFoldResult ReshapeOp::fold(FoldAdaptor) {
  if (getInput().getType() == getType() && getType().getNumDynamicDims() <= 1)
    return getInput();
  auto inner = getInput().getDefiningOp<ReshapeOp>();
  if (!inner)
    return {};
  getInputMutable().assign(inner.getInput());
  return getResult();
}

FailureOr<Shape> BroadcastOp::inferShape() {
  FailureOr<Shape> shape = getKnownSizes(*this);
  if (failed(shape) || failed(checkOneScale(*this)))
    return failure();
  if (llvm::any_of(*shape, isNegative) ||
      !broadcastsTo(getShape(getInput()), *shape))
    return emitOpError("(C1) cannot broadcast ")
           << formatShape(getShape(getInput())) << " to "
           << formatShape(*shape);
  return shape;
}

OpFoldResult BroadcastOp::fold(FoldAdaptor) {
  return foldIfSameStaticType(getInput(), getType());
}

FailureOr<Shape> TransposeOp::inferShape() {
  ArrayRef<int64_t> shape = getShape(getInput());
  if (getPermutation().size() != shape.size() ||
      !std::is_permutation(getPermutation().begin(), getPermutation().end(),
                           llvm::seq(std::ssize(shape)).begin()))
    return emitOpError("(C1) needs a permutation of ")
           << shape.size() << " axes";
  if (failed(checkOneScale(*this)))
    return failure();
  return applyPermutation(shape, getPermutation());
}

OpFoldResult TransposeOp::fold(FoldAdaptor) {
  if (isIdentityPermutation(getPermutation()) &&
      getInput().getType() == getType())
    return getInput();
  auto inner = getInput().getDefiningOp<TransposeOp>();
  if (!inner)
    return {};
  setPermutation(applyPermutation(inner.getPermutation(), getPermutation()));
  getInputMutable().assign(inner.getInput());
  return getResult();
}

FailureOr<Shape> PadOp::inferShape() {
  Shape shape(getShape(getInput()));
  ArrayRef<int64_t> padding = getPadding();
  if (padding.size() != 2 * shape.size() ||
      !llvm::all_of(padding, llvm::isUInt<32>))
    return emitOpError("(C1) needs ")
           << 2 * shape.size() << " amounts, none negative";
  if (failed(checkOneScale(*this)))
    return failure();
  for (auto [axis, size] : llvm::enumerate(shape))
    if (size != anySize)
      size += padding[axis] + padding[shape.size() + axis];
  return shape;
}

OpFoldResult PadOp::fold(FoldAdaptor) {
  return foldIfSameStaticType(getInput(), getType());
}

FailureOr<Shape> SliceOp::inferShape() {
  FailureOr<Shape> sizes = getKnownSizes(*this);
  if (failed(sizes) || failed(checkAxis(*this, getAxis())))
    return failure();
  if (sizes->size() != 2 || isNegative(sizes->back()) ||
      !llvm::isInt<32>(getStep()))
    return emitOpError("(C1) needs a first index, a count and a 32-bit step");
  Shape shape(getShape(getInput()));
  int64_t first = sizes->front();
  int64_t count = sizes->back();
  int64_t size = std::exchange(shape[getAxis()], count);
  if (first == anySize || size == anySize || count <= 0)
    return shape;
  auto isInside = [&](int64_t index) { return 0 <= index && index < size; };
  int64_t distance = multiplySizes({count - 1, std::abs(getStep())});
  if (!isInside(first) || count > size || distance > size ||
      !isInside(first + (count - 1) * getStep()))
    return emitOpError("(C2) cannot take ")
           << count << " indices from " << first << " along an axis of "
           << size;
  return shape;
}

FailureOr<Shape> GatherOp::inferShape() {
  if (failed(checkAxis(*this, getAxis())))
    return failure();
  ArrayRef<int64_t> input = getShape(getInput());
  Shape shape(input.take_front(getAxis()));
  llvm::append_range(shape, getShape(getIndices()));
  llvm::append_range(shape, input.drop_front(getAxis() + 1));
  return shape;
}

FailureOr<Shape> ConcatOp::inferShape() {
  if (getInputs().empty())
    return emitOpError("(C1) needs an input");
  if (failed(checkAxis(*this, getAxis())))
    return failure();
  Shape shape(getShape(getInputs().front()));
  for (Value input : getInputs().drop_front()) {
    ArrayRef<int64_t> other = getShape(input);
    bool agrees = other.size() == shape.size();
    for (size_t axis = 0; agrees && axis < shape.size(); ++axis) {
      int64_t &size = shape[axis];
      if (axis == getAxis())
        size = size == anySize || other[axis] == anySize ? anySize
                                                         : size + other[axis];
      else if (size == anySize)
        size = other[axis];
      else
        agrees = mayEqual(size, other[axis]);
    }
    if (!agrees)
      return emitOpError("(C1) cannot join ")
             << formatShape(getShape(getInputs().front())) << " and "
             << formatShape(other) << " along axis " << getAxis();
  }
  return shape;
}

OpFoldResult ConcatOp::fold(FoldAdaptor) {
  if (getInputs().size() == 1 && getInputs()[0].getType() == getType())
    return getInputs()[0];
  return {};
}

FailureOr<Shape> IotaOp::inferShape() {
  FailureOr<Shape> sizes = getKnownSizes(*this);
  if (failed(sizes))
    return failure();
  if (sizes->size() != 2 || isNegative(sizes->back()))
    return emitOpError("(C1) needs a first integer and a count of 0 or more");
  return Shape{sizes->back()};
}

} // namespace qopt
