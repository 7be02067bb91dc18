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

LogicalResult MapOp::inferSizes(SizeRule &rule,
                                SmallVectorImpl<Extent> &shape) {
  if (getTail().empty())
    return emitOpError("(C1) needs an epilogue");
  return broadcastOperands(rule, *this, getTailOperands(), "(C1)", shape);
}

//===----------------------------------------------------------------------===//
// Sliding windows
//===----------------------------------------------------------------------===//

static bool areSteps(ArrayRef<int64_t> values, size_t count) {
  return values.size() == count && llvm::all_of(values, [](int64_t value) {
           return value > 0 && value <= maxWindowStep;
         });
}

/// Turns the spatial sizes of the input's `shape` into the result's.
template <typename Op>
static LogicalResult slideWindow(SizeRule &rule, Op op, ArrayRef<int64_t> sizes,
                                 MutableArrayRef<Extent> shape) {
  size_t rank = shape.size() - 2;
  if (!areSteps(sizes, rank) || !areSteps(op.getStrides(), rank) ||
      !areSteps(op.getDilations(), rank) ||
      op.getPadding().size() != 2 * rank ||
      llvm::any_of(op.getPadding(), [](int64_t amount) {
        return amount < -maxWindowStep || amount > maxWindowStep;
      }))
    return op.emitOpError("(C2) needs ")
           << rank << " positive window sizes, strides and dilations, and "
           << 2 * rank << " paddings";

  for (auto [axis, size] : llvm::zip(getWindow(op), shape.drop_front())) {
    Extent padded = axis.getPaddedSize(size);
    if (!rule.require(Extent(axis.getSpan()).isAtMost(padded),
                      "its window is larger than its padded input"))
      return op.emitOpError("(C3) has a window of ")
             << axis.getSpan() << " on a padded input of "
             << padded.getStatic();
    size = (padded + (axis.stride - axis.getSpan())) / axis.stride;
  }
  return success();
}

/// Checks that the gradient has the shape of the result of sliding the window.
template <typename Op>
static LogicalResult checkWindowGradient(SizeRule &rule, Op op) {
  RankedTensorType input = op.getInput().getType();
  RankedTensorType gradient = op.getGradient().getType();
  if (input.getRank() < 3 || input.getRank() != gradient.getRank() ||
      !input.hasStaticShape() || !gradient.hasStaticShape())
    return op.emitOpError("(C1) needs static shapes of one rank, at least 3");
  Extents shape(input.getShape());
  if (failed(slideWindow(rule, op, op.getWindow(), shape)))
    return failure();
  Shape expected = getStaticSizes(shape);
  if (!isa<PoolGradOp>(op))
    expected.back() = gradient.getShape().back();
  if (ArrayRef(expected) != gradient.getShape())
    return op.emitOpError("(C1) has a gradient of ")
           << formatShape(gradient.getShape()) << ", expected "
           << formatShape(expected);
  return success();
}

LogicalResult ConvWeightGradOp::inferSizes(SizeRule &rule,
                                           SmallVectorImpl<Extent> &shape) {
  if (getInputDilations() &&
      !areSteps(*getInputDilations(), getWindow().size()))
    return emitOpError("(C2) needs a positive input dilation for each "
                       "spatial axis");
  if (failed(checkWindowGradient(rule, *this)))
    return failure();
  auto groups = static_cast<int64_t>(getGroups());
  int64_t inputs = getShape(getInput()).back();
  int64_t outputs = getShape(getGradient()).back();
  if (groups < 1 || inputs % groups || outputs % groups)
    return emitOpError("(C1) cannot divide the channels into ")
           << groups << " groups";
  shape.push_back(outputs);
  llvm::append_range(shape, getWindow());
  shape.push_back(inputs / groups);
  return success();
}

LogicalResult PoolGradOp::inferSizes(SizeRule &rule,
                                     SmallVectorImpl<Extent> &shape) {
  shape = rule.getExtents(getInput());
  return checkWindowGradient(rule, *this);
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

/// The verifier checks the bias's rank and static length afterwards.
static void requireBias(SizeRule &rule, Value bias, const Extent &outputs) {
  if (bias && getRank(bias) == 1)
    rule.require(rule.getExtents(bias)[0].equals(outputs),
                 "its bias has another length");
}

LogicalResult ConvOp::inferSizes(SizeRule &rule,
                                 SmallVectorImpl<Extent> &shape) {
  ArrayRef<int64_t> input = getShape(getInput());
  ArrayRef<int64_t> weight = getShape(getWeight());
  if (input.size() < 3 || weight.size() != input.size())
    return emitOpError("(C1) needs an input and a weight of one rank, at "
                       "least 3, but has ")
           << formatShape(input) << " and " << formatShape(weight);
  shape = rule.getExtents(getInput());
  auto groups = static_cast<int64_t>(getGroups());
  if (multiplySizes(weight) <= 0 || groups < 1 || weight.front() % groups ||
      !rule.unify(shape.back(), weight.back() * groups,
                  "its input has another number of channels than its weight"))
    return emitOpError("(C4) cannot apply a weight of ")
           << formatShape(weight) << " to " << formatShape(input.back())
           << " channels in " << groups << " groups";
  if (getInputDilations() && !areSteps(*getInputDilations(), input.size() - 2))
    return emitOpError("(C2) needs a positive input dilation for each "
                       "spatial axis");
  shape.back() = weight.front();
  requireBias(rule, getBias(), shape.back());
  return slideWindow(rule, *this, weight.drop_front().drop_back(), shape);
}

std::optional<int64_t> ConvOp::mapAxis(unsigned operand, int64_t axis) {
  return keepAxisIf(operand == 0 && axis == 0, axis);
}

LogicalResult ConvOp::verify() { return verifyContraction(*this); }

LogicalResult MatMulOp::inferSizes(SizeRule &rule,
                                   SmallVectorImpl<Extent> &shape) {
  Extents lhs = rule.getExtents(getInput());
  Extents rhs = rule.getExtents(getWeight());
  if (lhs.size() < 2 || rhs.size() < 2 ||
      !rule.unify(lhs.back(), rhs.end()[-2], "its factors differ in depth"))
    return emitOpError("(C1) cannot multiply ")
           << formatShape(getShape(getInput())) << " by "
           << formatShape(getShape(getWeight()));
  shape.assign(lhs.begin(), lhs.end() - 2);
  if (!rule.broadcast(shape, ArrayRef(rhs).drop_back(2)))
    return emitOpError("(C2) cannot broadcast the leading axes of ")
           << formatShape(getShape(getInput())) << " and "
           << formatShape(getShape(getWeight()));
  shape.append({lhs.end()[-2], rhs.back()});
  requireBias(rule, getBias(), shape.back());
  if (holdsCodes(getInput()) && holdsCodes(getWeight()))
    rule.require(
        lhs.back().isAtMost(getMaxDepth(Quantization::of(getInput()),
                                        Quantization::of(getWeight()))),
        hasLongSum(*this) ? "its sum of products could overflow 48 bits"
                          : "its sum of products could overflow i32");
  return success();
}

std::optional<int64_t> MatMulOp::mapAxis(unsigned operand, int64_t axis) {
  // The first factor keeps its rows, and the second only its leading axes.
  if (operand > 1 || axis + 1 + operand >= getRank(getOperand(operand)))
    return std::nullopt;
  return alignAxis(*this, operand, axis);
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

LogicalResult PoolOp::inferSizes(SizeRule &rule,
                                 SmallVectorImpl<Extent> &shape) {
  if (getRank(getInput()) < 3)
    return emitOpError("(C1) needs an input of rank 3 or more");
  shape = rule.getExtents(getInput());
  return slideWindow(rule, *this, getWindow(), shape);
}

std::optional<int64_t> PoolOp::mapAxis(unsigned, int64_t axis) {
  return keepAxisIf(axis == 0, axis);
}

LogicalResult PoolOp::verify() {
  return verifyCombination(*this, multiplySizes(getWindow()));
}

LogicalResult ReduceOp::inferSizes(SizeRule &rule,
                                   SmallVectorImpl<Extent> &shape) {
  shape = rule.getExtents(getInput());
  ArrayRef<int64_t> axes = getAxes();
  if (axes.empty() || axes.front() < 0 || axes.back() >= std::ssize(shape) ||
      axes.front() > axes.back() ||
      !llvm::equal(axes, llvm::seq_inclusive(axes.front(), axes.back())))
    return emitOpError("(C1) needs adjacent axes, in order, below ")
           << shape.size();
  Extent count = 1;
  for (int64_t axis : axes)
    count = count * std::exchange(shape[axis], 1);
  if (holdsCodes(getInput()) && getAccumulatorType().isF32())
    rule.require(count.isAtMost(getMaxSummands(Quantization::of(getInput()))),
                 "its sum of codes could overflow i32");
  return success();
}

std::optional<int64_t> ReduceOp::mapAxis(unsigned, int64_t axis) {
  return keepAxisIf(!llvm::is_contained(getAxes(), axis), axis);
}

LogicalResult ReduceOp::verify() {
  return verifyCombination(
      *this,
      multiplySizes(
          getShape(getInput()).slice(getAxes().front(), getAxes().size())));
}

//===----------------------------------------------------------------------===//
// Launches
//===----------------------------------------------------------------------===//

LogicalResult LaunchOp::verify() {
  size_t symbolic = 0;
  for (Type type : getResultTypes())
    symbolic += cast<ShapedType>(type).getNumDynamicDims();
  if (getShape().size() != symbolic)
    return emitOpError("(C1) needs a value for each symbolic size");
  return success();
}

} // namespace qopt
