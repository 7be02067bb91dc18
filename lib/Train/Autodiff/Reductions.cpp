// The gradients of ops that combine elements.

#include "Train/Autodiff/Rules.h"

namespace qopt::autodiff {

using enum Function;

Value derive(Backward &graph, PoolOp op) {
  return graph.poolGrad(op.getCombiner(), op.getInput(), graph.gradient,
                        getWindow(op));
}

Value derive(Backward &graph, ReduceOp op) {
  Value input = op.getInput();
  if (op.getCombiner() == Combiner::Max || op.getCombiner() == Combiner::Min) {
    // Elements that tie share the gradient.
    Value attains =
        graph.where(graph.elementwise(Equal, {input, op}), graph.scalar(1));
    Value ties = graph.reduce(Combiner::Sum, attains, op.getAxes());
    return graph.multiply(attains, graph.divide(graph.gradient, ties));
  }
  Value share = graph.gradient;
  if (op.getCombiner() == Combiner::Mean)
    share =
        graph.divide(share, graph.scalar(countElements(getShape(input).slice(
                                op.getAxes().front(), op.getAxes().size()))));
  return graph.broadcast(share, graph.getSizes(input));
}

Value derive(Backward &graph, SoftmaxOp op) {
  Value expected = graph.reduce(
      Combiner::Sum, graph.multiply(graph.gradient, op), getRank(op) - 1);
  return graph.multiply(op, graph.subtract(graph.gradient, expected));
}

Value derive(Backward &graph, LayerNormOp op) {
  auto mean = [&](Value rows) {
    return graph.reduce(Combiner::Mean, rows, getRank(op) - 1);
  };
  Value centered = graph.subtract(op.getInput(), mean(op.getInput()));
  Value variance = mean(graph.multiply(centered, centered));
  Value epsilon = graph.scalar(op.getEpsilon().convertToFloat());
  Value deviation =
      graph.elementwise(Sqrt, graph.elementwise(Add, {variance, epsilon}));
  Value along = graph.multiply(op, mean(graph.multiply(graph.gradient, op)));
  Value across = graph.subtract(graph.gradient, mean(graph.gradient));
  return graph.divide(graph.subtract(across, along), deviation);
}

Value derive(Backward &graph, RmsNormOp op) {
  auto meanProduct = [&](Value lhs, Value rhs) {
    return graph.reduce(Combiner::Mean, graph.multiply(lhs, rhs),
                        getRank(op) - 1);
  };
  Value epsilon = graph.scalar(op.getEpsilon().convertToFloat());
  Value root = graph.elementwise(
      Sqrt, graph.elementwise(
                Add, {meanProduct(op.getInput(), op.getInput()), epsilon}));
  Value along = graph.multiply(op, meanProduct(graph.gradient, op));
  return graph.divide(graph.subtract(graph.gradient, along), root);
}

Value derive(Backward &graph, CumulativeOp op) {
  int64_t axis = op.getAxis(), size = getShape(op)[axis];
  auto reverse = [&](Value value) {
    return graph.cut(value, axis, size - 1, size, -1);
  };
  return reverse(
      graph.cumulative(Function::Add, reverse(graph.gradient), axis));
}

} // namespace qopt::autodiff
