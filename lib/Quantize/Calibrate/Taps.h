// Gathers the statistics of a model's values, on one rank or on many.

#ifndef QOPT_QUANTIZE_CALIBRATE_TAPS_H
#define QOPT_QUANTIZE_CALIBRATE_TAPS_H

#include "Base/Distributed/Communicator.h"
#include "Base/Numerics/BinCounter.h"
#include "Runtime/ThreadPool.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/StringMap.h"

namespace qopt {

/// Run `i` of the data belongs to rank `i % size`. Counts add up in any order,
/// but a moving average does not. So the ranks exchange each run's extremes and
/// take them in in the data's order, and end with what one rank would have.
class Taps {
public:
  explicit Taps(Communicator &ranks) : ranks(ranks) {}

  /// Returns whether `key` is new. All ranks add the same keys in one order.
  bool add(llvm::StringRef key, std::optional<int64_t> axis,
           bool needsHistogram);

  /// Fails unless all ranks have the same taps, and see `runs` runs in all.
  llvm::Error start(int64_t runs);

  /// A value that all ranks know, such as a constant, is for one to observe.
  void observe(llvm::StringRef key, llvm::ArrayRef<float> values,
               llvm::ArrayRef<int64_t> shape, runtime::ThreadPool *pool);

  llvm::Error endRun();

  /// The statistics of all ranks' runs, by key.
  llvm::Expected<llvm::StringMap<Statistics>> finish();

private:
  struct Tap {
    std::optional<int64_t> axis;
    /// Merged over all ranks, up to the last exchange.
    Statistics extremes;
    /// The count and the histograms, one a thread, are this rank's alone.
    uint64_t nonFiniteCount = 0;
    std::vector<BinCounter> histograms;
  };

  /// The extremes of one channel in one of this rank's runs.
  struct Sighting {
    int64_t run;
    uint32_t tap;
    uint32_t channels;
    Range range;
  };

  llvm::Error exchange();
  void takeIn(std::span<const Sighting> channels);
  llvm::Expected<Statistics> finish(Tap &tap);

  Communicator &ranks;
  llvm::MapVector<std::string, Tap, llvm::StringMap<unsigned>> taps;
  std::vector<Sighting> sightings;
  int64_t run = 0;
  int64_t exchangesLeft = 0;
};

} // namespace qopt

#endif // QOPT_QUANTIZE_CALIBRATE_TAPS_H
