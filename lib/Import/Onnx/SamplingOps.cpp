// Operators that read images at positions which are data. Each is a weighted
// sum of gathers of whole pixels.

#include "Import/Onnx/Interpolation.h"
#include "Import/Onnx/Operators.h"
#include "Import/Onnx/Windows.h"

#include <cfloat>

using namespace mlir;

namespace qopt::onnx_import {

/// For each spatial axis, the terms of a position. They broadcast together.
using Neighbourhood = SmallVector<SmallVector<WeightedIndex>>;

/// Combines the pixels of the channels-first `images` around each position. A
/// null weight is 1. The channels come last in the result.
static Value sample(Node &node, Value images, Value imageIndices,
                    const Neighbourhood &axes,
                    Function combine = Function::Add) {
  Sizes sizes = node.getSizes(images);
  Size channels = sizes[1];
  sizes.erase(sizes.begin() + 1);
  SmallVector<WeightedIndex> terms = {{imageIndices}};
  for (auto [neighbours, size] : llvm::zip(axes, llvm::drop_begin(sizes)))
    for (auto [outer, share] : std::exchange(terms, {}))
      for (auto [index, weight] : neighbours) {
        Value first = node.mul(outer, node.sizeScalar(size));
        Value number = node.add(first, clampIndex(node, index, size));
        terms.push_back({number, share && weight ? node.mul(share, weight)
                                 : share         ? share
                                                 : weight});
      }
  Value pixels = node.view(toChannelsLast(node, images),
                           {node.math.product(sizes), channels});
  std::optional<Value> total;
  for (auto [number, weight] : terms) {
    Value term = node.gather(pixels, number, 0);
    if (weight)
      term = node.mul(term, node.unsqueeze(weight, getRank(weight)));
    total = total ? node.elementwise(combine, {*total, term}) : term;
  }
  return *total;
}

/// Mirrors `x` at the ends of `[low, low + span]` until it lies between them.
static Value reflect(Node &node, Value x, double low, Value span) {
  Value period = node.max(node.add(span, span), FLT_MIN);
  Value distance = node.abs(node.sub(x, low));
  Value phase = node.sub(
      distance, node.mul(node.floor(node.div(distance, period)), period));
  return node.add(node.max(node.min(phase, node.sub(period, phase)), 0), low);
}

static Value importGridSample(Node &node) {
  constexpr int64_t maxAxes = 3;
  Value x = node.input(0), grid = node.input(1);
  int64_t rank = getRank(x), spatial = rank - 2;
  if (spatial < 1 || spatial > maxAxes || !node.requireFloats(1, rank) ||
      getShape(grid).back() != spatial)
    return node.fail("needs 1 to {0} spatial axes, and a coordinate for each",
                     maxAxes);
  StringRef mode = node.getChoice(
      "mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  StringRef padding =
      node.getChoice("padding_mode", {"zeros", "border", "reflection"});
  bool alignsCorners = node.getFlag("align_corners"),
       isCubic = mode.ends_with("cubic");

  Neighbourhood axes;
  for (int64_t axis : llvm::seq(spatial)) {
    Value size = node.sizeScalar(node.getSize(x, 2 + axis));
    Value span = node.sub(node.toFloats(size), alignsCorners);
    double low = alignsCorners ? 0 : -0.5;
    // The grid lists the axes from the last to the first.
    Value position = node.add(
        node.mul(node.add(node.pick(grid, rank - 1, spatial - 1 - axis), 1),
                 node.mul(span, 0.5)),
        low);
    if (padding == "reflection" && !isCubic)
      position = reflect(node, position, low, span);
    Value whole = node.elementwise(
        mode == "nearest" ? Function::Round : Function::Floor, position);
    Value index =
        node.toIndices(node.apply(Function::Clamp, {whole, -0x1p40, 0x1p40}));
    axes.push_back(
        mode == "nearest"
            ? SmallVector<WeightedIndex>{{index}}
            : getNeighbours(node, index, node.sub(position, whole),
                            isCubic ? std::optional(-0.75) : std::nullopt));
    for (auto &[at, weight] : axes.back()) {
      if (padding == "reflection" && isCubic)
        at = node.toIndices(reflect(node, node.toFloats(at), low, span));
      if (padding != "zeros")
        continue;
      Value isAboveStart = node.less(-1, at);
      Value isInside =
          node.elementwise(Function::And, {isAboveStart, node.less(at, size)});
      weight =
          weight ? node.select(isInside, weight, 0) : node.toFloats(isInside);
    }
  }
  return toChannelsFirst(
      node, sample(node, x,
                   node.alongAxis(node.indicesAlong(x, 0), 0, rank - 1), axes));
}

static Value importRoiAlign(Node &node) {
  constexpr int64_t maxSamples = 1 << 12;
  if (!node.requireFloats(0, 4) || !node.requireFloats(1, 2))
    return {};
  Value x = node.input(0);
  int64_t ratio = node.getInt("sampling_ratio", 0);
  if (ratio == 0)
    return node.fail("adaptive sampling is not supported; export it with a "
                     "'sampling_ratio' such as 2");
  int64_t bins[] = {node.getInt("output_height", 1),
                    node.getInt("output_width", 1)};
  if (std::min({ratio, bins[0], bins[1]}) < 1 ||
      std::max({ratio, bins[0], bins[1]}) > maxSamples)
    return node.fail(
        "'sampling_ratio' and the output's sizes must be from 1 to {0}",
        maxSamples);
  bool takesMax = node.getChoice("mode", {"avg", "max"}) == "max";
  bool isCentred =
      node.getOpset() >= 16 &&
      node.getChoice("coordinate_transformation_mode",
                     {"half_pixel", "output_half_pixel"}) == "half_pixel";
  Value boxes =
      node.sub(node.mul(node.input(1), node.getFloat("spatial_scale", 1)),
               isCentred ? 0.5 : 0);

  // Samples lie as `[box, bin row, row in the bin, bin column, column in the
  // bin]`.
  Neighbourhood axes;
  for (int64_t axis : {0, 1}) {
    Value start = node.alongAxis(node.pick(boxes, 1, 1 - axis), 0, 5);
    Value length =
        node.sub(node.alongAxis(node.pick(boxes, 1, 3 - axis), 0, 5), start);
    auto count = [&](int64_t size, int64_t at) {
      return node.alongAxis(
          node.toFloats(node.iota(node.math.number(0), node.math.number(size))),
          at, 5);
    };
    Value bin = count(bins[axis], 1 + 2 * axis);
    Value offset = node.add(
        bin, node.div(node.add(count(ratio, 2 + 2 * axis), 0.5), ratio));
    Value position = node.add(
        start,
        node.mul(offset, node.div(isCentred ? length : node.max(length, 1),
                                  bins[axis])));
    Value size = node.toFloats(node.sizeScalar(node.getSize(x, 2 + axis)));
    Value isBefore = node.less(position, -1);
    Value isOutside =
        node.elementwise(Function::Or, {isBefore, node.less(size, position)});
    position = node.apply(Function::Clamp, {position, 0, node.sub(size, 1)});
    Value whole = node.floor(position);
    Value index = node.toIndices(whole);
    axes.push_back(
        getNeighbours(node, index, node.sub(position, whole), std::nullopt));
    for (WeightedIndex &term : axes.back())
      term.weight = node.select(isOutside, 0, term.weight);
  }
  Value images = node.alongAxis(node.toIndices(node.input(2)), 0, 5);
  Value samples =
      sample(node, x, images, axes, takesMax ? Function::Max : Function::Add);
  return toChannelsFirst(
      node, node.squeeze(node.reduce(takesMax ? Combiner::Max : Combiner::Mean,
                                     samples, {2, 4}),
                         {2, 4}));
}

static Value importAffineGrid(Node &node) {
  std::optional<Sizes> sizes = node.getSizeList(1, "size");
  if (!sizes || !node.requireFloats(0, 3) || sizes->size() < 3 ||
      getShape(node.input(0))[1] + 2 != std::ssize(*sizes))
    return node.fail("'theta' needs a row for each spatial axis of 'size'");
  int64_t spatial = std::ssize(*sizes) - 2;
  bool alignsCorners = node.getFlag("align_corners");
  Shape added = llvm::to_vector(llvm::seq<int64_t>(1, 1 + spatial));
  auto getColumn = [&](int64_t column) {
    return node.unsqueeze(node.pick(node.input(0), 2, column), added);
  };
  Value grid = getColumn(spatial);
  for (auto [axis, size] : llvm::enumerate(llvm::drop_begin(*sizes, 2))) {
    Value centres =
        node.add(node.toFloats(node.iota(node.math.number(0), size)),
                 alignsCorners ? 0 : 0.5);
    Value span = node.max(
        node.sub(node.toFloats(node.sizeScalar(size)), alignsCorners), 1);
    Value unit =
        node.alongAxis(node.sub(node.div(node.add(centres, centres), span), 1),
                       1 + axis, spatial + 2);
    grid = node.add(grid, node.mul(unit, getColumn(spatial - 1 - axis)));
  }
  return grid;
}

ArrayRef<Operator> getSamplingOperators() {
  static constexpr Operator operators[] = {
      {"AffineGrid", 20, {2}, importAffineGrid},
      {"GridSample",
       16,
       {2},
       onFloats<importGridSample>,
       "Floats only, on at most three spatial axes."},
      {"RoiAlign", 10, {3}, importRoiAlign, "`sampling_ratio` is positive."}};
  return operators;
}

} // namespace qopt::onnx_import
