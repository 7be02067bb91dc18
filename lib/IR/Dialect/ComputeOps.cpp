#include "Base/Support/Limits.h"
#include "IR/Dialect/Codes.h"
#include "IR/Dialect/Constants.h"
#include "IR/Dialect/Shapes.h"

using namespace mlir;

namespace qopt {

//===----------------------------------------------------------------------===//
// Constants and maps
//===----------------------------------------------------------------------===//

LogicalResult ConstantOp::verify() {
  if (getValue().getType() != withoutCodes(getType()))
    return emitOpError("(C1) holds ")
           << getValue().getType() << " for a result of " << getType();
  if (auto elements = dyn_cast<ElementsAttr>(getValue()))
    return verifyElements(*this, elements);
  if (!isa<FloatAttr, IntegerAttr>(getValue()))
    return emitOpError("(C2) must hold a number or a tensor of numbers");
  return success();
}

OpFoldResult ConstantOp::fold(FoldAdaptor) { return getValue(); }

FailureOr<Shape> MapOp::inferShape() {
  if (getTail().empty())
    return emitOpError("(C1) needs an epilogue");
  return broadcastOperands(*this, getTailOperands(), "(C1)");
}

//===----------------------------------------------------------------------===//
// Sliding windows
//===----------------------------------------------------------------------===//

static bool areSteps(ArrayRef<int64_t> values, size_t count) {
  return values.size() == count && llvm::all_of(values, [](int64_t value) {
           return value > 0 && value <= maxWindowStep;
         });
}

template <typename Op>
static FailureOr<Shape> inferWindowShape(Op op, ArrayRef<int64_t> sizes,
                                         int64_t channels) {
  ArrayRef<int64_t> input = getShape(op.getInput());
  size_t rank = input.size() - 2;
  if (!areSteps(sizes, rank) || !areSteps(op.getStrides(), rank) ||
      !areSteps(op.getDilations(), rank) ||
      op.getPadding().size() != 2 * rank ||
      llvm::any_of(op.getPadding(), [](int64_t amount) {
        return amount < -maxWindowStep || amount > maxWindowStep;
      }))
    return op.emitOpError("(C2) needs ")
           << rank << " positive window sizes, strides and dilations, and "
           << 2 * rank << " paddings";

  Shape shape = {input.front()};
  for (auto [axis, size] : llvm::zip(getWindow(op), input.drop_front())) {
    if (size == anySize) {
      shape.push_back(anySize);
      continue;
    }
    int64_t room = axis.getPaddedSize(size) - axis.getSpan();
    if (room < 0)
      return op.emitOpError("(C3) has a window of ")
             << axis.getSpan() << " on a padded input of "
             << axis.getPaddedSize(size);
    shape.push_back(room / axis.stride + 1);
  }
  shape.push_back(channels);
  return shape;
}

/// Checks that the gradient has the shape of the result of sliding the window.
template <typename Op>
static LogicalResult checkWindowGradient(Op op) {
  RankedTensorType input = op.getInput().getType();
  RankedTensorType gradient = op.getGradient().getType();
  if (input.getRank() < 3 || input.getRank() != gradient.getRank() ||
      !input.hasStaticShape() || !gradient.hasStaticShape())
    return op.emitOpError("(C1) needs static shapes of one rank, at least 3");
  FailureOr<Shape> shape = inferWindowShape(
      op, op.getWindow(),
      (isa<PoolGradOp>(op) ? input : gradient).getShape().back());
  if (succeeded(shape) && ArrayRef(*shape) != gradient.getShape())
    return op.emitOpError("(C1) has a gradient of ")
           << formatShape(gradient.getShape()) << ", expected "
           << formatShape(*shape);
  return shape;
}

FailureOr<Shape> ConvWeightGradOp::inferShape() {
  if (getInputDilations() &&
      !areSteps(*getInputDilations(), getWindow().size()))
    return emitOpError("(C2) needs a positive input dilation for each "
                       "spatial axis");
  if (failed(checkWindowGradient(*this)))
    return failure();
  auto groups = static_cast<int64_t>(getGroups());
  int64_t inputs = getShape(getInput()).back();
  Shape shape = {getShape(getGradient()).back()};
  if (groups < 1 || inputs % groups || shape[0] % groups)
    return emitOpError("(C1) cannot divide the channels into ")
           << groups << " groups";
  llvm::append_range(shape, getWindow());
  shape.push_back(inputs / groups);
  return shape;
}

FailureOr<Shape> PoolGradOp::inferShape() {
  if (failed(checkWindowGradient(*this)))
    return failure();
  return Shape(getShape(getInput()));
}

//===----------------------------------------------------------------------===//
// Contractions
//===----------------------------------------------------------------------===//

template <typename Op>
static LogicalResult verifyContraction(Op op) {
  int64_t channelAxis = op.getWeightOperand()->channelAxis;
  int64_t outputs = getShape(op.getWeight())[channelAxis];
  if (Value bias = op.getBias()) {
    if (!op.getTail().empty())
      return op.emitOpError("(C5) has both a bias and an epilogue");
    if (getRank(bias) != 1 || !mayEqual(getShape(bias)[0], outputs))
      return op.emitOpError("(C5) has a bias of shape ")
             << formatShape(getShape(bias)) << ", expected "
             << formatShape(outputs);
  }
  if (!holdsCodes(op.getInput()) && !holdsCodes(op.getWeight()))
    return success();

  if (!isPerTensorCode(op.getInput().getType()) ||
      !holdsCodes(op.getWeight()) || op.getTail().empty())
    return op.emitOpError(
        "(C6) needs two floats, or 8-bit or 16-bit codes with one "
        "input scale and an epilogue");
  Quantization weight = Quantization::of(op.getWeight());
  if (getBitWidth(weight.type) > (std::is_same_v<Op, MatMulOp> ? 16 : 8) ||
      (weight.axis &&
       (weight.axis != channelAxis || std::ssize(weight.params) != outputs)))
    return op.emitOpError("(C6) needs 8-bit weights with one scale, or one "
                          "for each output");
  if (op.getReductionDepth() >
      getMaxDepth(Quantization::of(op.getInput()), weight))
    return op.emitOpError("(C7) sums ")
           << op.getReductionDepth() << " products, which could overflow "
           << (hasLongSum(op) ? "48 bits" : "i32");
  return success();
}

FailureOr<Shape> ConvOp::inferShape() {
  ArrayRef<int64_t> input = getShape(getInput());
  ArrayRef<int64_t> weight = getShape(getWeight());
  if (input.size() < 3 || weight.size() != input.size())
    return emitOpError("(C1) needs an input and a weight of one rank, at "
                       "least 3, but has ")
           << formatShape(input) << " and " << formatShape(weight);
  auto groups = static_cast<int64_t>(getGroups());
  if (multiplySizes(weight) <= 0 || groups < 1 || weight.front() % groups ||
      !mayEqual(input.back(), weight.back() * groups))
    return emitOpError("(C4) cannot apply a weight of ")
           << formatShape(weight) << " to " << formatShape(input.back())
           << " channels in " << groups << " groups";
  if (getInputDilations() && !areSteps(*getInputDilations(), input.size() - 2))
    return emitOpError("(C2) needs a positive input dilation for each "
                       "spatial axis");
  return inferWindowShape(*this, weight.drop_front().drop_back(),
                          weight.front());
}

LogicalResult ConvOp::verify() { return verifyContraction(*this); }

FailureOr<Shape> MatMulOp::inferShape() {
  ArrayRef<int64_t> lhs = getShape(getInput());
  ArrayRef<int64_t> rhs = getShape(getWeight());
  if (lhs.size() < 2 || rhs.size() < 2 || !mayEqual(lhs.back(), rhs.end()[-2]))
    return emitOpError("(C1) cannot multiply ")
           << formatShape(lhs) << " by " << formatShape(rhs);
  std::optional<Shape> shape =
      broadcastShapes(lhs.drop_back(2), rhs.drop_back(2));
  if (!shape)
    return emitOpError("(C2) cannot broadcast the leading axes of ")
           << formatShape(lhs) << " and " << formatShape(rhs);
  shape->append({lhs.end()[-2], rhs.back()});
  return *shape;
}

LogicalResult MatMulOp::verify() { return verifyContraction(*this); }

//===----------------------------------------------------------------------===//
// Pools and reductions
//===----------------------------------------------------------------------===//

template <typename Op>
static LogicalResult verifyCombination(Op op, int64_t count) {
  Value input = op.getInput();
  Type element = getElementType(input);
  if (!holdsCodes(input)) {
    if (element.isInteger(1) ||
        (op.getCombiner() == Combiner::Mean && !element.isF32()))
      return op.emitOpError("(C4) cannot take the ")
             << stringifyCombiner(op.getCombiner()) << " of " << element;
    return success();
  }
  if (!isPerTensorCode(element))
    return op.emitOpError("(C4) needs 8-bit or 16-bit codes with one scale");
  if (!op.getAccumulatorType().isF32())
    return success();
  if (op.getTail().empty())
    return op.emitOpError("(C4) needs an epilogue to scale a sum of codes");
  if (count > getMaxSummands(Quantization::of(input)))
    return op.emitOpError("(C4) sums ")
           << count << " codes, which could overflow i32";
  return success();
}

FailureOr<Shape> PoolOp::inferShape() {
  if (getRank(getInput()) < 3)
    return emitOpError("(C1) needs an input of rank 3 or more");
  return inferWindowShape(*this, getWindow(), getShape(getInput()).back());
}

LogicalResult PoolOp::verify() {
  return verifyCombination(*this, multiplySizes(getWindow()));
}

FailureOr<Shape> ReduceOp::inferShape() {
  Shape shape(getShape(getInput()));
  ArrayRef<int64_t> axes = getAxes();
  if (axes.empty() || axes.front() < 0 || axes.back() >= std::ssize(shape) ||
      axes.front() > axes.back() ||
      !llvm::equal(axes, llvm::seq_inclusive(axes.front(), axes.back())))
    return emitOpError("(C1) needs adjacent axes, in order, below ")
           << shape.size();
  for (int64_t axis : axes)
    shape[axis] = 1;
  return shape;
}

LogicalResult ReduceOp::verify() {
  return verifyCombination(
      *this,
      multiplySizes(
          getShape(getInput()).slice(getAxes().front(), getAxes().size())));
}

static FailureOr<Shape> inferRowShape(Operation *op) {
  if (getRank(op->getOperand(0)) == 0)
    return op->emitOpError("(C1) needs an input of rank 1 or more");
  return Shape(getShape(op->getOperand(0)));
}

FailureOr<Shape> SoftmaxOp::inferShape() { return inferRowShape(*this); }
FailureOr<Shape> LayerNormOp::inferShape() { return inferRowShape(*this); }
FailureOr<Shape> RmsNormOp::inferShape() { return inferRowShape(*this); }

} // namespace qopt
