#include "Import/Onnx/Interpolation.h"

using namespace mlir;

namespace qopt::onnx_import {

SmallVector<WeightedIndex>
getNeighbours(ExpressionBuilder &graph, Value whole, Value fraction,
              std::optional<double> cubicCoefficient) {
  Value rest = graph.sub(1, fraction);
  if (!cubicCoefficient)
    return {{whole, rest}, {graph.add(whole, 1), fraction}};
  // Keys' filter, for the inner neighbour at this distance and for the one
  // beyond.
  double a = *cubicCoefficient;
  auto inner = [&](Value distance) {
    Value slope = graph.sub(graph.mul(distance, a + 2), a + 3);
    return graph.add(graph.mul(graph.mul(slope, distance), distance), 1);
  };
  auto outer = [&](Value distance, Value other) {
    return graph.mul(graph.mul(graph.mul(distance, a), other), other);
  };
  return {{graph.sub(whole, 1), outer(fraction, rest)},
          {whole, inner(fraction)},
          {graph.add(whole, 1), inner(rest)},
          {graph.add(whole, 2), outer(rest, fraction)}};
}

Value clampIndex(ExpressionBuilder &graph, Value index, Size size) {
  return graph.apply(Function::Clamp,
                     {index, 0, graph.sub(graph.sizeScalar(size), 1)});
}

} // namespace qopt::onnx_import
