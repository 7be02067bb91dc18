#include "IR/Dialect/Shapes.h"

#include "Base/Support/Limits.h"

using namespace mlir;

namespace qopt {

int64_t multiplySizes(ArrayRef<int64_t> sizes) {
  if (llvm::is_contained(sizes, 0))
    return 0;
  if (llvm::is_contained(sizes, anySize))
    return anySize;
  int64_t product = 1;
  for (int64_t size : sizes)
    if (llvm::MulOverflow(product, size, product))
      return INT64_MAX;
  return product;
}

bool broadcastsTo(ArrayRef<int64_t> from, ArrayRef<int64_t> to) {
  return from.size() <= to.size() &&
         llvm::equal(from, to.take_back(from.size()),
                     [](int64_t size, int64_t target) {
                       return size == 1 || mayEqual(size, target);
                     });
}

std::optional<int64_t> mapAxis(OpOperand &operand, int64_t axis) {
  Operation *op = operand.getOwner();
  unsigned number = operand.getOperandNumber();
  if (auto fused = dyn_cast<TailOpInterface>(op);
      fused && number + fused.getTailOperands().size() >= op->getNumOperands())
    return alignAxis(op, number, axis);
  auto map = dyn_cast<AxisMapOpInterface>(op);
  return map ? map.mapAxis(number, axis) : std::nullopt;
}

Shape extendRank(ArrayRef<int64_t> shape, size_t rank) {
  Shape extended(rank - shape.size(), 1);
  llvm::append_range(extended, shape);
  return extended;
}

template <typename Op>
static Window getWindow(Op op, ArrayRef<int64_t> sizes) {
  Window window;
  for (auto [axis, size] : llvm::enumerate(sizes))
    window.push_back({size, op.getStrides()[axis], op.getDilations()[axis],
                      op.getPadding()[axis],
                      op.getPadding()[sizes.size() + axis]});
  return window;
}

template <typename Op>
static Window getConvWindow(Op op, ArrayRef<int64_t> sizes) {
  Window window = getWindow(op, sizes);
  if (std::optional<ArrayRef<int64_t>> dilations = op.getInputDilations())
    for (auto [axis, dilation] : llvm::zip(window, *dilations))
      axis.inputDilation = dilation;
  return window;
}

Window getWindow(ConvOp op) {
  return getConvWindow(op, getShape(op.getWeight()).drop_front().drop_back());
}
Window getWindow(PoolOp op) { return getWindow(op, op.getWindow()); }
Window getWindow(ConvWeightGradOp op) {
  return getConvWindow(op, op.getWindow());
}
Window getWindow(PoolGradOp op) { return getWindow(op, op.getWindow()); }

static LogicalResult checkLimits(Operation *op, StringRef role,
                                 ArrayRef<int64_t> shape) {
  if (llvm::Error error = checkShape(shape))
    return op->emitOpError("cannot have this ")
           << role << ": " << llvm::toString(std::move(error));
  return success();
}

LogicalResult detail::verifyResultShape(Operation *op) {
  // The rules count on sizes that cannot overflow.
  for (Type type : op->getOperandTypes())
    if (auto tensor = dyn_cast<RankedTensorType>(type);
        tensor && failed(checkLimits(op, "operand", tensor.getShape())))
      return failure();
  FailureOr<Shape> inferred = cast<GraphOpInterface>(op).inferShape();
  if (failed(inferred) || failed(checkLimits(op, "result", *inferred)))
    return failure();
  auto type = dyn_cast<RankedTensorType>(op->getResult(0).getType());
  if (type && !llvm::equal(type.getShape(), *inferred, mayEqual))
    return op->emitOpError("has a result of shape ")
           << formatShape(type.getShape()) << ", expected "
           << formatShape(*inferred);
  return success();
}

} // namespace qopt
