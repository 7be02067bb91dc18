// Pools over a sliding window, and over whole images.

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

static Value buildPool(Node &node, Combiner combiner, bool paddingCounts) {
  Value x = node.input(0);
  std::optional<Window> window = readPaddedWindow(node, x, /*weight=*/{});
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

static Value importMaxPool(Node &node) {
  // This concerns the second output only.
  node.ignore("storage_order");
  return buildPool(node, Combiner::Max, /*paddingCounts=*/false);
}

static Value importAveragePool(Node &node) {
  return buildPool(node, Combiner::Mean, node.getFlag("count_include_pad"));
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

ArrayRef<Operator> getPoolOperators() {
  static constexpr Operator operators[] = {
      {"AveragePool", 1, {1}, importAveragePool, "`auto_pad` as for `Conv`."},
      {"GlobalAveragePool", 1, {1}, importGlobalPool<Combiner::Mean>},
      {"GlobalMaxPool", 1, {1}, importGlobalPool<Combiner::Max>},
      {"MaxPool",
       1,
       {1},
       importMaxPool,
       "No `Indices` output. `auto_pad` as for `Conv`."}};
  return operators;
}

} // namespace qopt::onnx_import
