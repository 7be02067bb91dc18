// The gradients of convolution and matmul.

#include "Train/Autodiff/Rules.h"

using namespace mlir;

namespace qopt::autodiff {
namespace {

/// Each phase of a stride is a kernel of its own.
constexpr int64_t maxPhases = 3;

/// The gradient of a convolution's input is the gradient of its result,
/// convolved with the mirrored weight.
class InputGradient {
public:
  InputGradient(Backward &graph, ConvOp op)
      : graph(graph), op(op), forward(getWindow(op)), backward(forward),
        shape(getShape(op.getInput())) {}

  Value build() { return build(swapChannels(), 0); }

private:
  /// The weight, with the inputs and the outputs of each group exchanged.
  Value swapChannels() {
    Shape weight(getShape(op.getWeight()));
    int64_t groups = op.getGroups();
    int64_t outputs = weight.front() / groups;
    Value split =
        graph.reshape(op.getWeight(), {groups, outputs, -1, weight.back()});
    weight.front() = shape.back();
    weight.back() = outputs;
    return graph.reshape(graph.transpose(split, {0, 3, 2, 1}), weight);
  }

  /// Deals with the spatial axes from `number` on.
  Value build(Value weight, size_t number) {
    if (number == forward.size())
      return graph.conv(graph.gradient, weight, {}, backward, op.getGroups());
    const WindowAxis &axis = forward[number];
    if (axis.stride > 1 && axis.stride <= maxPhases && axis.dilation == 1 &&
        axis.inputDilation == 1)
      return buildInPhases(weight, number);
    return mirror(weight, number, axis.size - 1, -1,
                  {.size = axis.size,
                   .stride = axis.inputDilation,
                   .dilation = axis.dilation,
                   .before = axis.getSpan() - 1 - axis.before,
                   .inputDilation = axis.stride});
  }

  /// Takes the taps from `last` down, and pads so that the result has `shape`.
  Value mirror(Value weight, size_t number, int64_t last, int64_t step,
               WindowAxis axis) {
    axis.after = (shape[number + 1] - 1) * axis.stride + axis.getSpan() -
                 axis.getPaddedSize(getShape(op)[number + 1]);
    backward[number] = axis;
    if (forward[number].size > 1)
      weight = graph.cut(weight, number + 1, last, axis.size, step);
    return build(weight, number + 1);
  }

  /// Pixels that are equal modulo the stride meet the same taps. Convolving for
  /// each such phase apart spares the products with the zeros between them.
  Value buildInPhases(Value weight, size_t number) {
    const WindowAxis &axis = forward[number];
    int64_t stride = axis.stride;
    int64_t size = shape[number + 1];
    shape[number + 1] = llvm::divideCeil(size, stride);
    int64_t inner = countElements(ArrayRef(shape).drop_front(number + 2));
    SmallVector<Value> phases;
    for (int64_t phase : llvm::seq(stride)) {
      int64_t first = llvm::mod(phase + axis.before, stride);
      int64_t taps = llvm::divideCeilSigned(axis.size - first, stride);
      int64_t shift = (phase + axis.before - first) / stride;
      Value part =
          taps > 0 ? mirror(weight, number, first + (taps - 1) * stride,
                            -stride, {.size = taps, .before = taps - 1 - shift})
                   : graph.constant(Tensor(ElementType::F32, shape));
      phases.push_back(graph.reshape(part, {-1, inner}));
    }
    shape[number + 1] *= stride;
    Value joined = graph.reshape(graph.concat(phases, 1), shape);
    if (std::exchange(shape[number + 1], size) == size)
      return joined;
    return graph.cut(joined, number + 1, 0, size);
  }

  Backward &graph;
  ConvOp op;
  Window forward;
  Window backward;
  /// Of the part that is being built.
  Shape shape;
};

Value transposeMatrices(Backward &graph, Value matrices) {
  return graph.moveAxis(matrices, getRank(matrices) - 1, getRank(matrices) - 2);
}

} // namespace

Value derive(Backward &graph, ConvOp op, unsigned operand) {
  if (operand == 0)
    return InputGradient(graph, op).build();
  if (operand == 1)
    return graph.convWeightGrad(op.getInput(), graph.gradient, getWindow(op),
                                op.getGroups());
  return graph.gradient;
}

Value derive(Backward &graph, MatMulOp op, unsigned operand) {
  Value weight = op.getWeight();
  if (operand == 0)
    return graph.matmul(graph.gradient, transposeMatrices(graph, weight));
  if (operand == 2)
    return graph.gradient;
  if (getRank(weight) > 2)
    return graph.matmul(transposeMatrices(graph, op.getInput()),
                        graph.gradient);
  // One weight for all rows is that of a convolution with a window of one.
  auto asPixels = [&](Value rows) {
    ArrayRef<int64_t> shape = getShape(rows);
    return graph.reshape(rows,
                         {1, countElements(shape.drop_back()), shape.back()});
  };
  Value gradient = asPixels(graph.gradient);
  return graph.reshape(
      graph.convWeightGrad(gradient, asPixels(op.getInput()), Window(1)),
      getShape(weight));
}

} // namespace qopt::autodiff
