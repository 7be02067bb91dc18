#include "Quantize/Calibrate/Profiles.h"

#include "Quantize/Calibrate/Parallel.h"

namespace qopt {

static void mergeChannels(std::vector<ChannelStatistics> &channels,
                          llvm::ArrayRef<ChannelStatistics> others) {
  if (channels.size() != others.size())
    channels.clear();
  for (auto [channel, other] : llvm::zip(channels, others))
    channel.merge(other);
}

void Profile::merge(const Profile &other) {
  mergeChannels(channels, other.channels);
  std::erase_if(moments, [&](const auto &entry) {
    auto match = other.moments.find(entry.first);
    return match == other.moments.end() ||
           match->second.size() != entry.second.size();
  });
  for (auto &[reading, sums] : moments)
    for (auto [sum, term] : llvm::zip(sums, other.moments.at(reading)))
      sum += term;
}

std::string describeReading(const WeightedLayer &layer) {
  std::string text = std::to_string(layer.groups);
  for (WindowAxis axis : layer.getWindow())
    text += llvm::formatv("/{0},{1},{2},{3},{4},{5}", axis.size, axis.stride,
                          axis.dilation, axis.before, axis.after,
                          axis.inputDilation);
  return text;
}

void Profiler::addChannels(const std::string &key, int64_t count) {
  watched[key].parts.assign(1, std::vector<ChannelStatistics>(count));
}

void Profiler::addMoments(const std::string &key, const WeightedLayer &layer) {
  std::vector<MomentBlock> blocks = layer.getMomentBlocks();
  watched[key].readings[describeReading(layer)] = {
      layer.getWindow(), blocks, std::vector<ExactSum>(blocks.back().getEnd())};
}

static void observeInParts(std::span<const float> values,
                           std::vector<std::vector<ChannelStatistics>> &parts,
                           runtime::ThreadPool &pool) {
  if (values.size() < pool.size() * minValuesPerThread)
    return observeChannels(values, parts[0]);
  size_t width = parts[0].size(), rows = values.size() / width;
  parts.resize(pool.size());
  forEachPart(pool, parts.size(), [&](size_t part) {
    size_t begin = rows * part / parts.size();
    size_t end = rows * (part + 1) / parts.size();
    parts[part].resize(width);
    observeChannels(values.subspan(begin * width, (end - begin) * width),
                    parts[part]);
  });
}

void Profiler::observe(llvm::StringRef key, llvm::ArrayRef<float> values,
                       llvm::ArrayRef<int64_t> shape,
                       runtime::ThreadPool &pool) {
  auto entry = watched.find(std::string_view(key));
  if (entry == watched.end() || values.empty())
    return;
  if (!entry->second.parts.empty())
    observeInParts(values, entry->second.parts, pool);
  for (Reading &reading : llvm::make_second_range(entry->second.readings)) {
    std::vector<const float *> patches;
    for (int64_t pixel : listTappedPixels(reading.window, shape))
      patches.push_back(pixel < 0 ? nullptr : &values[pixel * shape.back()]);
    forEachPart(pool, reading.blocks.size(), [&](size_t block) {
      qopt::addMoments(patches, reading.blocks[block], reading.sums);
    });
  }
}

llvm::Expected<std::map<std::string, Profile>>
Profiler::finish(Communicator &ranks) {
  std::string plan;
  for (const auto &[key, value] : watched)
    plan += key + (value.parts.empty() ? "," : ";") +
            llvm::join(llvm::make_first_range(value.readings), " ");
  if (llvm::Error error = ranks.expectSame("the refinements", plan))
    return error;

  std::map<std::string, Profile> profiles;
  for (auto &[key, value] : watched) {
    Profile &profile = profiles[key];
    if (!value.parts.empty()) {
      for (const auto &part : llvm::drop_begin(value.parts))
        mergeChannels(value.parts[0], part);
      auto all = ranks.gather<ChannelStatistics>(value.parts[0]);
      if (!all)
        return all.takeError();
      profile.channels.resize(value.parts[0].size());
      for (const std::vector<ChannelStatistics> &ofRank : *all)
        mergeChannels(profile.channels, ofRank);
    }
    for (auto &[name, reading] : value.readings) {
      if (llvm::Error error =
              ranks.reduce(std::span(reading.sums), Reduction::Sum))
        return error;
      profile.moments[name] = std::move(reading.sums);
    }
  }
  return profiles;
}

} // namespace qopt
