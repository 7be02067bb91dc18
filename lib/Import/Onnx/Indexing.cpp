#include "Import/Onnx/Indexing.h"

using namespace mlir;

namespace qopt::onnx_import {

Value resolveIndices(ExpressionBuilder &graph, Value indices, Size size) {
  return graph.gather(graph.positions(size), indices, 0);
}

Value linearize(ExpressionBuilder &graph, ArrayRef<Value> coordinates,
                ArrayRef<Size> sizes) {
  Value offsets = coordinates[0];
  for (size_t axis = 1; axis < coordinates.size(); ++axis)
    offsets = graph.add(graph.mul(offsets, graph.sizeScalar(sizes[axis])),
                        coordinates[axis]);
  return offsets;
}

SmallVector<Value> delinearize(ExpressionBuilder &graph, Value offsets,
                               ArrayRef<Size> sizes) {
  SmallVector<Value> coordinates(sizes.size());
  for (size_t axis = sizes.size(); axis-- > 0;) {
    Value size = graph.sizeScalar(sizes[axis]);
    coordinates[axis] = axis == 0 ? offsets : graph.remainder(offsets, size);
    offsets = graph.div(offsets, size);
  }
  return coordinates;
}

Value gatherAt(ExpressionBuilder &graph, Value data,
               ArrayRef<Value> coordinates) {
  Sizes sizes = graph.getSizes(data);
  Value offsets = linearize(graph, coordinates, sizes);
  Sizes merged = {
      graph.math.product(ArrayRef(sizes).take_front(coordinates.size()))};
  merged.append(sizes.begin() + coordinates.size(), sizes.end());
  return graph.gather(graph.view(data, merged), offsets, 0);
}

Value scatterAt(ExpressionBuilder &graph, Value data,
                ArrayRef<Value> coordinates, Value updates,
                std::optional<Function> function) {
  if (!data || !updates)
    return {};
  Sizes sizes = graph.getSizes(data);
  Value offsets = graph.flattenFrom(linearize(graph, coordinates, sizes), 0);
  if (!offsets)
    return {};
  Size columns =
      graph.math.product(ArrayRef(sizes).drop_front(coordinates.size()));
  auto asRows = [&](Value x, Size rows) {
    x = graph.view(x, {rows, columns});
    return x && getElementType(x).isInteger(1)
               ? graph.convert(x, graph.getBuilder().getI32Type())
               : x;
  };
  Value rows = asRows(
      data, graph.math.product(ArrayRef(sizes).take_front(coordinates.size())));
  Value result = graph.scatter(
      rows, offsets, asRows(updates, graph.getSize(offsets, 0)), function);
  return graph.view(graph.convert(result, getElementType(data)), sizes);
}

SmallVector<Value> locateAlong(ExpressionBuilder &graph, Value indices,
                               int64_t axis) {
  if (!indices)
    return {Value()};
  return llvm::map_to_vector(llvm::seq(getRank(indices)), [&](int64_t at) {
    return at == axis ? indices : graph.indicesAlong(indices, at);
  });
}

Value findTrue(ExpressionBuilder &graph, Value flags) {
  flags = graph.flattenFrom(flags, 0);
  if (!flags)
    return {};
  SizeBuilder &math = graph.math;
  Value ones = graph.toIndices(flags);
  Size count = graph.readCount(graph.reduce(Combiner::Sum, ones, 0));
  // Each true element goes to its number, from 1, and the others to 0.
  Value places = graph.mul(graph.cumulative(Function::Add, ones, 0), ones);
  Value room =
      graph.zeros(math.add(count, math.number(1)), getElementType(ones));
  return graph.slice(
      scatterAt(graph, room, places, graph.indicesAlong(flags, 0)), 0,
      math.number(1), count);
}

SmallVector<Value> locateTaps(ExpressionBuilder &graph, const Window &window,
                              ArrayRef<Size> counts) {
  int64_t rank = std::ssize(window);
  SmallVector<Value> coordinates;
  for (auto [number, axis, count] : llvm::enumerate(window, counts)) {
    Value taps = graph.sub(
        graph.mul(graph.positions(graph.math.number(axis.size)), axis.dilation),
        axis.before);
    Value starts = graph.mul(graph.positions(count), axis.stride);
    taps = graph.alongAxis(taps, number, 2 * rank);
    coordinates.push_back(
        graph.add(taps, graph.alongAxis(starts, rank + number, 2 * rank)));
  }
  return coordinates;
}

} // namespace qopt::onnx_import
