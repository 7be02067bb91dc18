// Operators that choose elements by their values.

#include "Import/Onnx/Indexing.h"
#include "Import/Onnx/Operators.h"

using namespace mlir;

namespace qopt::onnx_import {

/// The indices of the `count` smallest elements along the last axis.
static Value findSmallest(Node &node, Value x, Size count) {
  if (!x)
    return {};
  if (getElementType(x).isInteger(1))
    x = node.toIndices(x);
  // Negating an integer could overflow, and flipping its bits cannot.
  return node.topK(isFloatTensor(x) ? node.elementwise(Function::Neg, x)
                                    : node.apply(Function::BitXor, {x, -1}),
                   count);
}

static Value importTopK(Node &node) {
  Value x = node.input(0);
  int64_t last = getRank(x) - 1;
  std::optional<int64_t> axis = node.getAxis(-1, last + 1);
  std::optional<Sizes> count =
      node.input(1) ? node.getSizeList(1, "k")
                    : Sizes{node.math.number(node.getInt("k", -1))};
  if (!axis || !count || count->size() != 1)
    return node.fail("'k' must be one integer");
  node.ignore("sorted");
  Value rows = node.moveAxis(x, *axis, last);
  Value indices = node.getFlag("largest", true)
                      ? node.topK(rows, count->front())
                      : findSmallest(node, rows, count->front());
  if (!indices)
    return {};
  node.setOutput(1, node.moveAxis(indices, last, *axis));
  return node.moveAxis(gatherAt(node, rows, locateAlong(node, indices, last)),
                       last, *axis);
}

/// Joins vectors as the rows of a matrix, or as its columns.
static Value stack(Node &node, ArrayRef<Value> vectors, int64_t axis) {
  return node.concat(
      llvm::map_to_vector(
          vectors, [&](Value vector) { return node.unsqueeze(vector, axis); }),
      axis);
}

static Value importNonZero(Node &node) {
  if (!node.requireRank(0, 1))
    return {};
  Value offsets = findTrue(
      node, node.convert(node.input(0), node.getBuilder().getI1Type()));
  return stack(node, delinearize(node, offsets, node.getSizes(node.input(0))),
               0);
}

static Value importCompress(Node &node) {
  Value x =
      node.has("axis") ? node.input(0) : node.flattenFrom(node.input(0), 0);
  std::optional<int64_t> axis = node.getAxis(0, getRank(x));
  if (!axis || !getElementType(node.input(1)).isInteger(1))
    return node.fail("'condition' must hold bools");
  return node.gather(x, findTrue(node, node.input(1)), *axis);
}

/// The order that sorts the rows of a matrix, as words are sorted.
static Value sortRows(Node &node, Value rows) {
  Size count = node.getSize(rows, 0);
  Value order = node.positions(count);
  for (int64_t column : llvm::reverse(llvm::seq(getShape(rows)[1])))
    order = node.gather(
        order,
        findSmallest(node, node.gather(node.pick(rows, 1, column), order, 0),
                     count),
        0);
  return order;
}

static Value invertPermutation(Node &node, Value order) {
  return scatterAt(node, order, order, node.indicesAlong(order, 0));
}

static Value importUnique(Node &node) {
  constexpr int64_t maxWidth = 256;
  SizeBuilder &math = node.math;
  Value x =
      node.has("axis") ? node.input(0) : node.flattenFrom(node.input(0), 0);
  std::optional<int64_t> axis = node.getAxis(0, getRank(x));
  if (!axis)
    return {};
  Value rows = node.flattenFrom(node.moveAxis(x, *axis, 0), 1);
  if (getShape(rows)[1] < 1 || getShape(rows)[1] > maxWidth)
    return node.fail("the other axes need static sizes, and 1 to {0} elements",
                     maxWidth);
  Value order = sortRows(node, rows);
  Value places = node.indicesAlong(order, 0);
  Value sorted = node.gather(rows, order, 0);
  Value differs = node.toIndices(
      node.differ(sorted, node.gather(sorted, node.sub(places, 1), 0)));
  Value startsRun = node.less(
      0, node.add(node.squeeze(node.reduce(Combiner::Sum, differs, 1), 1),
                  node.toIndices(node.equal(places, 0))));
  Value starts = findTrue(node, startsRun);
  if (!starts)
    return {};
  Size count = node.getSize(starts, 0);
  Value firsts = node.gather(order, starts, 0);
  Value ends =
      node.slice(node.concat({starts, node.sizeList(node.getSize(rows, 0))}, 0),
                 0, math.number(1), count);
  Value lengths = node.sub(ends, starts);
  Value runs =
      node.sub(node.cumulative(Function::Add, node.toIndices(startsRun), 0), 1);
  runs = node.gather(runs, invertPermutation(node, order), 0);
  if (!node.getFlag("sorted", true)) {
    Value byPlace = findSmallest(node, firsts, count);
    firsts = node.gather(firsts, byPlace, 0);
    lengths = node.gather(lengths, byPlace, 0);
    runs = node.gather(invertPermutation(node, byPlace), runs, 0);
  }
  node.setOutput(1, firsts);
  node.setOutput(2, runs);
  node.setOutput(3, lengths);
  return node.gather(x, firsts, *axis);
}

/// The lowest two coordinates and then the highest two, along the last axis.
static Value toCorners(Node &node, Value boxes) {
  Size two = node.math.number(2);
  Value first = node.slice(boxes, 2, node.math.number(0), two),
        second = node.slice(boxes, 2, two, two);
  if (!node.getFlag("center_point_box"))
    return node.concat({node.min(first, second), node.max(first, second)}, 2);
  Value half = node.mul(second, 0.5);
  return node.concat({node.sub(first, half), node.add(first, half)}, 2);
}

static Value importNonMaxSuppression(Node &node) {
  if (!node.requireFloats(0, 3) || !node.requireFloats(1, 3))
    return {};
  Value scores = node.input(1);
  Sizes sizes = node.getSizes(scores);
  Size lists = node.math.mul(sizes[0], sizes[1]);
  auto getScalar = [&](size_t number, Value fallback) {
    return node.input(number) ? node.view(node.input(number), {}) : fallback;
  };
  Value order = node.topK(scores, sizes[2]);
  Value corners = toCorners(node, node.input(0));
  if (!order || !corners)
    return {};
  SmallVector<Value> ranked = locateAlong(node, order, 2);
  Value boxes = gatherAt(
      node, corners,
      {ranked[0], resolveIndices(node, order, node.getSize(corners, 1))});
  Value eligible =
      node.input(4)
          ? node.less(getScalar(4, {}), gatherAt(node, scores, ranked))
          : node.expand(node.scalar(1, node.getBuilder().getI1Type()), sizes);
  Value kept = node.suppress(
      node.moveAxis(node.view(boxes, {lists, sizes[2], node.math.number(4)}), 2,
                    1),
      node.view(eligible, {lists, sizes[2]}), getScalar(3, node.scalar(0)),
      getScalar(2, node.sizeScalar(node.math.number(0))));
  Value offsets = findTrue(node, kept);
  SmallVector<Value> chosen = delinearize(node, offsets, sizes);
  chosen[2] = node.gather(node.flattenFrom(order, 0), offsets, 0);
  return stack(node, chosen, 1);
}

ArrayRef<Operator> getSelectionOperators() {
  static constexpr Operator operators[] = {
      {"Compress", 9, {2}, importCompress},
      {"NonMaxSuppression", 10, {2, 5}, importNonMaxSuppression},
      {"NonZero", 9, {1}, importNonZero, "The input has an axis."},
      {"TopK", 1, {1, 2}, importTopK},
      {"Unique",
       11,
       {1},
       importUnique,
       "With `axis`, the other axes are static, and hold at most 256 "
       "elements."}};
  return operators;
}

} // namespace qopt::onnx_import
