#include "Base/Numerics/BinCounter.h"

#include "Base/Numerics/HistogramKey.h"
#include "Base/Numerics/WideVectors.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace qopt {

using Lanes = uint32_t __attribute__((vector_size(32)));
constexpr uint32_t laneCount = sizeof(Lanes) / sizeof(uint32_t);

/// Returns whether every value has a count. After a ReLU zeros come at random,
/// so this must not branch on them.
[[gnu::always_inline]] inline bool
BinCounter::findPlaces(std::span<const float> chunk, Windows windows,
                       Places &places) {
  auto [positive, negative] = windows;
  Lanes misses = {};
  for (uint32_t i = 0; i < chunk.size(); i += laneCount) {
    Lanes bits;
    std::memcpy(&bits, &chunk[i], sizeof(bits));
    auto isZero = bits << 1 == 0, isNegative = bits >> 31 != 0;
    Lanes distance =
        (bits >> keyShift) - (isNegative ? negative.first : positive.first);
    auto isInside = distance < (isNegative ? negative.size : positive.size);
    misses = isZero | isInside ? misses : 1;
    Lanes place =
        isZero ? Lanes{0, 1, 2, 3, 4, 5, 6, 7} + i
               : distance + (isNegative ? negative.offset : positive.offset);
    std::memcpy(&places[i], &place, sizeof(place));
  }
  uint32_t anyMiss = 0;
  for (uint32_t lane = 0; lane < laneCount; ++lane)
    anyMiss |= misses[lane];
  return anyMiss == 0;
}

void BinCounter::add(std::span<const float> values) {
  Places places;
  while (values.size() >= laneCount) {
    auto chunk = values.first(
        std::min(values.size() - values.size() % laneCount, places.size()));
    values = values.subspan(chunk.size());
    if (!callWithWideVectors<findPlaces>(chunk, windows, places)) {
      addEach(chunk);
      continue;
    }
#pragma GCC unroll 8
    for (uint32_t place : std::span(places).first(chunk.size()))
      ++counts[place];
  }
  addEach(values);
}

void BinCounter::addEach(std::span<const float> values) {
  for (float value : values) {
    // By its bits, since the CPU may be set to take subnormals for 0.
    if (std::bit_cast<uint32_t>(value) << 1 == 0) {
      ++counts.front();
    } else if (std::isfinite(value)) {
      uint32_t key = getKey(value);
      Window &window = windows[key / keySignBit];
      if (key - window.first >= window.size)
        widen(window, key);
      ++counts[window.offset + (key - window.first)];
    }
  }
}

/// By whole powers of two, so no window ever holds NaN or an infinity.
void BinCounter::widen(Window &window, uint32_t key) {
  uint32_t first = key - key % keysPerPowerOfTwo;
  if (window.size == 0)
    window.first = first;
  uint32_t more = first < window.first
                      ? window.first - first
                      : first + keysPerPowerOfTwo - window.first - window.size;
  // Doubling the capacity would waste too much.
  counts.reserve(counts.size() + more);
  counts.insert(counts.begin() + window.offset +
                    (first < window.first ? 0 : window.size),
                more, 0);
  window.first = std::min(window.first, first);
  window.size += more;
  windows[1].offset = windows[0].offset + windows[0].size;
}

std::vector<Histogram::Bin> BinCounter::getBins() const {
  std::vector<Histogram::Bin> bins;
  if (uint64_t zeros = std::reduce(counts.begin(), counts.begin() + chunkSize))
    bins.push_back({Histogram::zeroKey, zeros});
  for (Window window : windows)
    for (uint32_t i = 0; i < window.size; ++i)
      if (uint64_t count = counts[window.offset + i])
        bins.push_back({window.first + i, count});
  return bins;
}

} // namespace qopt
