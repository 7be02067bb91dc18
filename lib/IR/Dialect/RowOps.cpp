// How simpler ops spell each op of RowOps.td.

#include "Base/Numerics/BlockMatrix.h"
#include "Base/Support/Limits.h"
#include "IR/Dialect/GraphBuilder.h"

using namespace mlir;

namespace qopt {

using enum Function;

void decompose(RewriterBase &rewriter, DecomposableOpInterface op) {
  rewriter.setInsertionPoint(op);
  GraphBuilder graph(rewriter, op.getLoc());
  Value spelled = op.decompose(graph);
  spelled.setType(op->getResult(0).getType());
  rewriter.replaceOp(op, spelled);
}

static Value combineRows(GraphBuilder &graph, Combiner combiner, Value rows) {
  return graph.reduce(combiner, rows, getRank(rows) - 1);
}

static Value reciprocal(GraphBuilder &graph, Value value) {
  return graph.elementwise(Div, {graph.scalar(1), value});
}

/// `sqrt(mean(x * x) + epsilon)`.
static Value rootMeanSquare(GraphBuilder &graph, Value x,
                            const APFloat &epsilon) {
  Value power =
      combineRows(graph, Combiner::Mean, graph.elementwise(Mul, {x, x}));
  return graph.elementwise(
      Sqrt,
      graph.elementwise(Add, {power, graph.scalar(epsilon.convertToFloat())}));
}

Value SoftmaxOp::decompose(GraphBuilder &graph) {
  Value x = getInput();
  Value powers = graph.elementwise(
      Exp, graph.elementwise(Sub, {x, combineRows(graph, Combiner::Max, x)}));
  Value factor = reciprocal(graph, combineRows(graph, Combiner::Sum, powers));
  return graph.elementwise(Mul, {powers, factor});
}

Value HardmaxOp::decompose(GraphBuilder &graph) {
  Value x = getInput();
  GraphBuilder::Size length = graph.getSize(x, getRank(x) - 1);
  Value places = graph.iota(graph.getBuilder().getIndexAttr(0), length);
  Value isLargest =
      graph.elementwise(Equal, {x, combineRows(graph, Combiner::Max, x)});
  Value nowhere = graph.scalar(maxTensorElements, getElementType(places));
  Value first =
      combineRows(graph, Combiner::Min,
                  graph.elementwise(Select, {isLargest, places, nowhere}));
  return graph.elementwise(Cast, graph.elementwise(Equal, {places, first}),
                           getElementType(x));
}

Value LayerNormOp::decompose(GraphBuilder &graph) {
  Value x = getInput();
  Value mean = combineRows(graph, Combiner::Mean, x);
  // Subtracting twice is cheaper than storing the difference.
  auto center = [&] { return graph.elementwise(Sub, {x, mean}); };
  Value factor =
      reciprocal(graph, rootMeanSquare(graph, center(), getEpsilon()));
  return graph.elementwise(Mul, {center(), factor});
}

Value RmsNormOp::decompose(GraphBuilder &graph) {
  Value x = getInput();
  Value root = rootMeanSquare(graph, x, getEpsilon());
  if (getDivide())
    return graph.elementwise(Div, {x, root});
  return graph.elementwise(Mul, {x, reciprocal(graph, root)});
}

Value RoundRowsOp::decompose(GraphBuilder &graph) {
  Value x = getInput(), zero = graph.scalar(0);
  Value magnitude = graph.elementwise(
      Max, {combineRows(graph, Combiner::Max, graph.elementwise(Abs, x)),
            graph.scalar(leastBlockMagnitude)});
  Value gain =
      graph.elementwise(Div, {graph.scalar(topActivationCode), magnitude});
  Value codes = graph.elementwise(Round, graph.elementwise(Mul, {x, gain}));
  Value scale =
      graph.elementwise(Mul, {magnitude, graph.scalar(1 / topActivationCode)});
  return graph.elementwise(Fma, {codes, scale, zero});
}

} // namespace qopt
