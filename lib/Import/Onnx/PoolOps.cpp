// Pools over a sliding window and over whole images, and their reverses.

#include "Import/Onnx/Indexing.h"
#include "Import/Onnx/Interpolation.h"
#include "Import/Onnx/Operators.h"
#include "Import/Onnx/Windows.h"

using namespace mlir;

namespace qopt::onnx_import {

/// The padding to add after an axis for `ceil_mode`. It makes room for a last,
/// partial window, unless that would start in the padding.
static int64_t getCeilPadding(const WindowAxis &axis, int64_t size) {
  int64_t extra = std::min(axis.stride - 1, axis.getSpan() - 1 - axis.after);
  if (size != anySize)
    extra -= (axis.getPaddedSize(size) + extra - axis.getSpan()) % axis.stride;
  return std::max<int64_t>(extra, 0);
}

static Value buildPool(Node &node, Value x, Combiner combiner,
                       bool paddingCounts) {
  std::optional<Window> window =
      x ? readPaddedWindow(node, x, /*weight=*/{}) : std::nullopt;
  if (!window)
    return {};
  int64_t rank = getRank(x);
  Shape zeros(2 * rank, 0);
  bool roundsUp = node.getFlag("ceil_mode");
  for (auto [number, axis] : llvm::enumerate(*window)) {
    int64_t extra =
        roundsUp ? getCeilPadding(axis, getShape(x)[number + 2]) : 0;
    if (paddingCounts) {
      zeros[number + 1] = std::exchange(axis.before, 0);
      zeros[rank + number + 1] = std::exchange(axis.after, 0);
    }
    axis.after += extra;
  }
  x = toChannelsLast(node, x);
  if (llvm::count(zeros, 0) != std::ssize(zeros))
    x = node.pad(x, zeros);
  return toChannelsFirst(node, node.pool(combiner, x, *window));
}

/// The offset in the input of the first element that gives each of `maxima`.
static Value locateMaxima(Node &node, Value maxima, bool isColumnMajor) {
  Value x = node.input(0);
  Window window = *readPaddedWindow(node, x, /*weight=*/{});
  Sizes sizes = node.getSizes(x), counts = node.getSizes(maxima);
  Sizes image(ArrayRef(sizes).drop_front(2));
  SmallVector<Value> taps =
      locateTaps(node, window, ArrayRef(counts).drop_front(2));
  Value isInside = node.scalar(1, node.getBuilder().getI1Type());
  for (auto [tap, size] : llvm::zip(taps, image)) {
    Value wanted = std::exchange(tap, clampIndex(node, tap, size));
    isInside = node.both(isInside, node.equal(wanted, tap));
  }
  Shape tapAxes = llvm::to_vector(llvm::seq<int64_t>(2, getRank(x)));
  Value pixels = linearize(node, taps, image);
  Value elements = node.gather(node.flattenFrom(x, 2), pixels, 2);
  Value wins = node.both(node.equal(elements, node.unsqueeze(maxima, tapAxes)),
                         isInside);
  Value last = node.sub(node.sizeScalar(node.math.product(image)), 1);
  Value first = node.squeeze(
      node.reduce(Combiner::Min, node.select(wins, pixels, last), tapAxes),
      tapAxes);
  if (isColumnMajor) {
    auto reversed =
        llvm::to_vector(llvm::reverse(delinearize(node, first, image)));
    first = linearize(node, reversed, llvm::to_vector(llvm::reverse(image)));
  }
  Value batch = node.indicesAlong(x, 0);
  return linearize(node, {batch, node.indicesAlong(x, 1), first},
                   {sizes[0], sizes[1], node.math.product(image)});
}

static Value importMaxPool(Node &node) {
  bool isColumnMajor = node.getFlag("storage_order");
  Value maxima =
      buildPool(node, node.input(0), Combiner::Max, /*paddingCounts=*/false);
  if (maxima && node.getOutputCount() > 1)
    node.setOutput(1, locateMaxima(node, maxima, isColumnMajor));
  return maxima;
}

static Value importMaxUnpool(Node &node) {
  Value x = node.input(0);
  SizeBuilder &math = node.math;
  std::optional<Window> window = readWindow(node, x, /*weight=*/{});
  std::optional<Sizes> sizes =
      node.input(2) ? node.getSizeList(2, "output_shape") : node.getSizes(x);
  if (!window || !sizes)
    return {};
  for (auto [size, axis] :
       llvm::zip(llvm::reverse(*sizes), llvm::reverse(*window)))
    if (!node.input(2))
      size = math.add(
          math.mul(size, math.number(axis.stride)),
          math.number(axis.getSpan() - axis.stride - axis.before - axis.after));
  return node.view(
      scatterAt(node, node.zeros(math.product(*sizes), getElementType(x)),
                node.input(1), x),
      *sizes);
}

static Value importCol2Im(Node &node) {
  Value x = node.input(0);
  SizeBuilder &math = node.math;
  std::optional<Sizes> image = node.getSizeList(1, "image_shape");
  std::optional<Shape> block = node.getIntList(2, "block_shape");
  if (!node.requireFloats(0, 3) || !image || !block || image->empty() ||
      block->size() != image->size() || !llvm::all_of(*block, [](int64_t size) {
        return size > 0 && llvm::isUInt<16>(size);
      }))
    return node.fail(
        "'image_shape' and 'block_shape' need a size for each spatial axis");
  size_t rank = image->size();
  auto strides = getWindowList(node, "strides", rank, 1),
       dilations = getWindowList(node, "dilations", rank, 1);
  auto pads = getWindowList(node, "pads", 2 * rank, 0);
  if (!strides || !dilations || !pads)
    return {};
  Window window;
  Sizes padded, counts, taps;
  for (size_t axis : llvm::seq(rank)) {
    window.push_back({(*block)[axis], (*strides)[axis], (*dilations)[axis]});
    taps.push_back(math.number((*block)[axis]));
    padded.push_back(math.add(
        (*image)[axis], math.number((*pads)[axis] + (*pads)[rank + axis])));
    counts.push_back(math.countRange(math.number(window.back().getSpan() - 1),
                                     padded.back(), window.back().stride));
  }
  Size batch = node.getSize(x, 0),
       channels = math.div(node.getSize(x, 1), math.product(taps));
  Value columns = node.moveAxis(
      node.view(x, {batch, channels,
                    math.mul(math.product(taps), math.product(counts))}),
      2, 0);
  padded.append({batch, channels});
  Value sums =
      scatterAt(node, node.zeros(padded, getElementType(x)),
                locateTaps(node, window, counts), columns, Function::Add);
  for (size_t axis : llvm::seq(rank))
    sums = node.slice(sums, axis, math.number((*pads)[axis]), (*image)[axis]);
  return node.moveAxis(node.moveAxis(sums, rank + 1, 0), rank + 1, 0);
}

static Value importAveragePool(Node &node) {
  return buildPool(node, node.input(0), Combiner::Mean,
                   node.getFlag("count_include_pad"));
}

template <Combiner combiner>
static Value importGlobalPool(Node &node) {
  if (!node.requireRank(0, 3))
    return {};
  Value x = node.input(0);
  Shape axes = llvm::to_vector(llvm::seq<int64_t>(1, getRank(x) - 1));
  return toChannelsFirst(node,
                         node.reduce(combiner, toChannelsLast(node, x), axes));
}

/// The p-norm of what `sum` adds up.
static Value buildNorm(Node &node, function_ref<Value(Value)> sum) {
  int64_t order = node.getInt("p", 2);
  if (order < 1)
    return node.fail("'p' must be positive");
  auto raise = [&](Value x, double power) {
    return node.apply(Function::Pow, {x, power});
  };
  return raise(sum(raise(node.abs(node.input(0)), order)), 1.0 / order);
}

static Value importLpPool(Node &node) {
  return buildNorm(node, [&](Value x) {
    return buildPool(node, x, Combiner::Sum, /*paddingCounts=*/false);
  });
}

static Value importGlobalLpPool(Node &node) {
  if (!node.requireRank(0, 3))
    return {};
  return buildNorm(node, [&](Value x) {
    return node.reduce(
        Combiner::Sum, x,
        llvm::to_vector(llvm::seq<int64_t>(2, getRank(node.input(0)))));
  });
}

ArrayRef<Operator> getPoolOperators() {
  static constexpr Operator operators[] = {
      {"AveragePool", 1, {1}, importAveragePool, "`auto_pad` as for `Conv`."},
      {"Col2Im", 18, {3}, importCol2Im, "`block_shape` is a constant."},
      {"GlobalAveragePool", 1, {1}, importGlobalPool<Combiner::Mean>},
      {"GlobalLpPool", 2, {1}, onFloats<importGlobalLpPool>},
      {"GlobalMaxPool", 1, {1}, importGlobalPool<Combiner::Max>},
      {"LpPool", 2, {1}, onFloats<importLpPool>, "`auto_pad` as for `Conv`."},
      {"MaxPool", 1, {1}, importMaxPool, "`auto_pad` as for `Conv`."},
      {"MaxUnpool", 9, {2, 3}, importMaxUnpool}};
  return operators;
}

} // namespace qopt::onnx_import
