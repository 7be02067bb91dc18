// Counts many values into the bins of a histogram, quickly.

#ifndef QOPT_BASE_NUMERICS_BINCOUNTER_H
#define QOPT_BASE_NUMERICS_BINCOUNTER_H

#include "qopt/Numerics/Statistics.h"

#include <array>

namespace qopt {

/// Unlike a `Histogram` it has a count for every bin between the least and the
/// greatest magnitude of a sign, so that arithmetic alone finds a value's.
class BinCounter {
public:
  /// Skips NaN and infinities.
  void add(std::span<const float> values);

  /// The bins that are not empty, in no particular order.
  std::vector<Histogram::Bin> getBins() const;

private:
  /// The keys from `first` on, whose counts start at `offset`.
  struct Window {
    uint32_t first = 0, size = 0, offset = 0;
  };
  using Windows = std::array<Window, 2>;

  /// Zeros have this many counts, so that a run of them does not wait for one.
  static constexpr uint32_t chunkSize = 256;
  using Places = std::array<uint32_t, chunkSize>;

  static bool findPlaces(std::span<const float> chunk, Windows windows,
                         Places &places);
  void addEach(std::span<const float> values);
  void widen(Window &window, uint32_t key);

  /// For the positive values and for the negative.
  Windows windows = {{{.offset = chunkSize}, {.offset = chunkSize}}};
  std::vector<uint64_t> counts = std::vector<uint64_t>(chunkSize);
};

} // namespace qopt

#endif // QOPT_BASE_NUMERICS_BINCOUNTER_H
