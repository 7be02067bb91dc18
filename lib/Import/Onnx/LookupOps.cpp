// Operators that read or write at indices which are data.

#include "Import/Onnx/Indexing.h"
#include "Import/Onnx/Operators.h"

using namespace mlir;

namespace qopt::onnx_import {

static Value importGather(Node &node) {
  std::optional<int64_t> axis = node.getAxis(0, getRank(node.input(0)));
  if (!axis)
    return {};
  return node.gather(node.input(0), node.input(1), *axis);
}

/// The coordinates that `indices`, the second input, names along the node's
/// axis.
static SmallVector<Value> locateElements(Node &node) {
  Value data = node.input(0), indices = node.input(1);
  std::optional<int64_t> axis = node.getAxis(0, getRank(data));
  if (!axis || getRank(indices) != getRank(data))
    return {node.fail("the data and the indices must have one rank")};
  return locateAlong(
      node, resolveIndices(node, indices, node.getSize(data, *axis)), *axis);
}

static Value importGatherElements(Node &node) {
  SmallVector<Value> coordinates = locateElements(node);
  return coordinates[0] ? gatherAt(node, node.input(0), coordinates) : Value();
}

static Value importGatherND(Node &node) {
  Value data = node.input(0);
  Value indices = node.input(1);
  int64_t batchAxes = node.getInt("batch_dims", 0);
  int64_t last = getRank(indices) - 1;
  if (batchAxes < 0 || batchAxes > last || getShape(indices)[last] < 1 ||
      getShape(indices)[last] > getRank(data) - batchAxes)
    return node.fail("cannot index {0} by {1} with {2} batch axes",
                     formatShape(getShape(data)),
                     formatShape(getShape(indices)), batchAxes);
  SmallVector<Value> coordinates;
  for (int64_t axis : llvm::seq(batchAxes))
    coordinates.push_back(
        node.alongAxis(node.indicesAlong(indices, axis), axis, last));
  for (int64_t at : llvm::seq(getShape(indices)[last])) {
    Value column = node.squeeze(
        node.take(indices, last, node.math.number(at), node.math.number(1)),
        last);
    coordinates.push_back(
        resolveIndices(node, column, node.getSize(data, batchAxes + at)));
  }
  return gatherAt(node, data, coordinates);
}

static std::optional<Function> getReduction(Node &node) {
  return symbolizeFunction(
      node.getChoice("reduction", {"none", "add", "mul", "max", "min"}));
}

static Value importScatterElements(Node &node) {
  SmallVector<Value> coordinates = locateElements(node);
  return coordinates[0] ? scatterAt(node, node.input(0), coordinates,
                                    node.input(2), getReduction(node))
                        : Value();
}

/// With constant indices, each row of the result is known to be a row of the
/// data or of the updates. A gather can then run on codes, and be trained
/// through.
static Value scatterByGathering(Node &node, const Tensor &indices) {
  Value data = node.input(0);
  int64_t depth = indices.getShape().back();
  ArrayRef<int64_t> indexed = getShape(data).take_front(depth);
  int64_t rows = multiplySizes(indexed);
  Shape sources = llvm::to_vector(llvm::seq(rows));
  Shape coordinates = getIntegers(indices);
  int64_t updates = indices.size() / depth;
  for (int64_t update : llvm::seq(updates)) {
    int64_t row = 0;
    for (auto [size, index] :
         llvm::zip(indexed, ArrayRef(coordinates).drop_front(update * depth))) {
      if (index < -size || index >= size)
        return node.fail("index {0} is outside an axis of {1}", index, size);
      row = row * size + (index + size) % size;
    }
    sources[row] = rows + update;
  }
  Sizes sizes = node.getSizes(data);
  auto asRows = [&](Value x, int64_t count) {
    Sizes shape = {node.math.number(count)};
    shape.append(sizes.begin() + depth, sizes.end());
    return node.view(x, shape);
  };
  Value both =
      node.concat({asRows(data, rows), asRows(node.input(2), updates)}, 0);
  return node.view(node.gather(both, node.integers(sources), 0), sizes);
}

static Value importScatterND(Node &node) {
  constexpr int64_t maxGatheredRows = 1 << 24;
  Value data = node.input(0), indices = node.input(1);
  int64_t last = getRank(indices) - 1,
          depth = last < 0 ? 0 : getShape(indices)[last];
  if (isFloatTensor(indices) || depth < 1 || depth > getRank(data))
    return node.fail("'indices' must be integers, with a static last axis of 1 "
                     "to the data's rank");
  std::optional<Function> reduction = getReduction(node);
  if (int64_t rows = multiplySizes(getShape(data).take_front(depth));
      !reduction && rows >= 0 && rows <= maxGatheredRows)
    if (std::optional<Tensor> known = node.shapes.evaluate(indices))
      return scatterByGathering(node, *known);
  auto coordinates = llvm::map_to_vector(llvm::seq(depth), [&](int64_t axis) {
    return resolveIndices(node, node.pick(indices, last, axis),
                          node.getSize(data, axis));
  });
  return scatterAt(node, data, coordinates, node.input(2), reduction);
}

static Value importTensorScatter(Node &node) {
  Value cache = node.input(0), update = node.input(1);
  std::optional<int64_t> axis = node.getAxis(-2, getRank(cache));
  if (!axis || *axis == 0 || getRank(update) != getRank(cache))
    return node.fail(
        "needs an axis after the batch, and an update of the cache's rank");
  auto coordinates = llvm::map_to_vector(llvm::seq(*axis + 1), [&](int64_t at) {
    return node.alongAxis(node.indicesAlong(update, at), at, *axis + 1);
  });
  Value &places = coordinates.back();
  if (node.input(2))
    places = node.add(places, node.alongAxis(node.input(2), 0, *axis + 1));
  Size length = node.getSize(cache, *axis);
  places = node.getChoice("mode", {"linear", "circular"}) == "linear"
               ? resolveIndices(node, places, length)
               : node.modulo(places, node.sizeScalar(length));
  return scatterAt(node, cache, coordinates, update);
}

static Value importReverseSequence(Node &node) {
  Value x = node.input(0);
  int64_t time = node.getInt("time_axis", 0),
          batch = node.getInt("batch_axis", 1);
  if (!node.requireRank(0, 2) || std::min(time, batch) != 0 ||
      std::max(time, batch) != 1)
    return node.fail(
        "'time_axis' and 'batch_axis' must be 0 and 1, in any order");
  auto getIndices = [&](int64_t axis) {
    return node.alongAxis(node.indicesAlong(x, axis), axis, 2);
  };
  Value lengths = node.alongAxis(node.input(1), batch, 2);
  Value coordinates[] = {getIndices(0), getIndices(1)};
  Value now = coordinates[time];
  coordinates[time] =
      resolveIndices(node,
                     node.select(node.less(now, lengths),
                                 node.sub(node.sub(lengths, now), 1), now),
                     node.getSize(x, time));
  return gatherAt(node, x, coordinates);
}

ArrayRef<Operator> getLookupOperators() {
  static constexpr StringLiteral depth =
      "The last axis of `indices` is static.";
  static constexpr Operator operators[] = {
      {"Gather", 1, {2}, importGather},
      {"GatherElements", 11, {2}, importGatherElements},
      {"GatherND", 11, {2}, importGatherND, depth},
      {"ReverseSequence", 10, {2}, importReverseSequence},
      {"Scatter", 9, {3}, importScatterElements},
      {"ScatterElements", 11, {3}, importScatterElements},
      {"ScatterND", 11, {3}, importScatterND, depth},
      {"TensorScatter", 24, {2, 3}, importTensorScatter}};
  return operators;
}

} // namespace qopt::onnx_import
