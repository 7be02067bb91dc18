#include "Compile/Forms/TapTable.h"

#include <map>

using namespace mlir;

namespace qopt::codegen {

TapMap::TapMap(const Window &window, ArrayRef<int64_t> input,
               ArrayRef<int64_t> output)
    : offsets{0} {
  // Each axis in turn multiplies the pixels and the taps.
  for (auto [number, axis] : llvm::enumerate(window)) {
    int64_t stride = countElements(input.drop_front(number + 2));
    int64_t extent = (input[number + 1] - 1) * axis.inputDilation;
    std::vector<int32_t> expanded;
    for (int64_t pixel : llvm::seq(pixels))
      for (int64_t position : llvm::seq(output[number + 1]))
        for (int32_t outer : getTaps(pixel))
          for (int64_t tap : llvm::seq(axis.size)) {
            int64_t at =
                position * axis.stride - axis.before + tap * axis.dilation;
            bool misses = outer == padding || at < 0 || at > extent ||
                          at % axis.inputDilation != 0;
            expanded.push_back(
                misses ? padding : outer + at / axis.inputDilation * stride);
          }
    offsets = std::move(expanded);
    pixels *= output[number + 1];
    taps *= axis.size;
  }
}

/// The pixels, with those that miss the same taps next to each other.
static SmallVector<int32_t> groupByEdge(const TapMap &map) {
  auto order = llvm::to_vector(llvm::seq<int32_t>(map.countPixels()));
  auto hits = [&](int32_t pixel) {
    return llvm::map_range(map.getTaps(pixel), [](int32_t offset) {
      return offset != TapMap::padding;
    });
  };
  std::vector<int64_t> counts;
  for (int32_t pixel : order)
    counts.push_back(llvm::count(hits(pixel), true));
  llvm::sort(order, [&](int32_t lhs, int32_t rhs) {
    if (counts[lhs] != counts[rhs])
      return counts[lhs] > counts[rhs];
    auto left = hits(lhs);
    auto right = hits(rhs);
    if (counts[lhs] == map.countTaps() || llvm::equal(left, right))
      return lhs < rhs;
    return std::lexicographical_compare(left.begin(), left.end(), right.begin(),
                                        right.end());
  });
  return order;
}

/// The lowest offset that `tile` reads, or 0 if it reads only padding.
static int32_t findFirstOffset(const TapMap &map, ArrayRef<int32_t> tile) {
  std::optional<int32_t> lowest;
  for (int32_t pixel : tile)
    for (int32_t offset : map.getTaps(pixel))
      if (offset != TapMap::padding)
        lowest = std::min(offset, lowest.value_or(offset));
  return lowest.value_or(0);
}

static std::vector<int32_t> makeRecord(const TapMap &map,
                                       ArrayRef<int32_t> tile,
                                       int32_t firstOffset, bool skipsPadding) {
  std::vector<int32_t> record;
  for (int32_t pixel : tile)
    record.push_back(pixel - tile.front());
  record.push_back(0);
  for (int64_t tap : llvm::seq(map.countTaps())) {
    auto offsets = llvm::map_to_vector<8>(tile, [&](int32_t pixel) {
      int32_t offset = map.getTaps(pixel)[tap];
      return offset == TapMap::padding ? offset : offset - firstOffset;
    });
    if (skipsPadding &&
        llvm::count(offsets, TapMap::padding) == std::ssize(tile))
      continue;
    ++record[tile.size()];
    record.push_back(tap);
    llvm::append_range(record, offsets);
  }
  return record;
}

TapTable::TapTable(const TapMap &map, int64_t rows, bool skipsPadding) {
  SmallVector<int32_t> order =
      skipsPadding ? groupByEdge(map)
                   : llvm::to_vector(llvm::seq<int32_t>(map.countPixels()));
  // The last tile is filled up by computing its last pixel again.
  order.resize(llvm::alignTo(order.size(), rows), int32_t{order.back()});
  int64_t tiles = std::ssize(order) / rows;
  entries.resize(tiles * HeadSize);
  std::map<std::vector<int32_t>, int32_t> places;
  for (int64_t number : llvm::seq(tiles)) {
    ArrayRef<int32_t> tile = ArrayRef(order).slice(number * rows, rows);
    int32_t firstOffset = findFirstOffset(map, tile);
    auto [place, isNew] = places.try_emplace(
        makeRecord(map, tile, firstOffset, skipsPadding), entries.size());
    if (isNew)
      llvm::append_range(entries, place->first);
    visitedTaps += place->first[rows];
    int32_t *head = &entries[number * HeadSize];
    head[Record] = place->second;
    head[FirstPixel] = tile.front();
    head[FirstOffset] = firstOffset;
  }
}

} // namespace qopt::codegen
