// Gathers what the refinements need to know of a model's values.

#ifndef QOPT_QUANTIZE_CALIBRATE_PROFILES_H
#define QOPT_QUANTIZE_CALIBRATE_PROFILES_H

#include "Base/Distributed/Communicator.h"
#include "Quantize/Refine/Layer.h"
#include "Runtime/ThreadPool.h"

#include <map>

namespace qopt {

/// All of it is extremes and integers, so it merges exactly.
struct Profile {
  /// Along the last axis. Empty if they were not gathered.
  std::vector<ChannelStatistics> channels;
  /// By `describeReading` of the layers that read the value.
  std::map<std::string, std::vector<ExactSum>> moments;

  /// Drops what only one side has, since that describes only part of the data.
  void merge(const Profile &other);
};

/// How a layer walks over its input. Layers that agree share their moments.
std::string describeReading(const WeightedLayer &layer);

/// All ranks add the same things.
class Profiler {
public:
  void addChannels(const std::string &key, int64_t count);
  void addMoments(const std::string &key, const WeightedLayer &layer);

  void observe(llvm::StringRef key, llvm::ArrayRef<float> values,
               llvm::ArrayRef<int64_t> shape, runtime::ThreadPool &pool);

  /// The profiles of all ranks' runs, by key.
  llvm::Expected<std::map<std::string, Profile>> finish(Communicator &ranks);

private:
  struct Reading {
    Window window;
    std::vector<MomentBlock> blocks;
    std::vector<ExactSum> sums;
  };
  struct Watched {
    /// A list of channels for each thread.
    std::vector<std::vector<ChannelStatistics>> parts;
    std::map<std::string, Reading> readings;
  };

  std::map<std::string, Watched, std::less<>> watched;
};

} // namespace qopt

#endif // QOPT_QUANTIZE_CALIBRATE_PROFILES_H
