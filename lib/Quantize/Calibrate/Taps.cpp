#include "Quantize/Calibrate/Taps.h"

#include "Quantize/Calibrate/Parallel.h"
#include "qopt/Support/Tensor.h"

#include "llvm/ADT/Sequence.h"

namespace qopt {

/// Enough that uneven runs even out, and few enough that a failure is soon
/// known.
static constexpr int64_t runsPerExchange = 32;

bool Taps::add(llvm::StringRef key, std::optional<int64_t> axis,
               bool needsHistogram) {
  auto [entry, isNew] = taps.try_emplace(key.str(), Tap{axis});
  if (needsHistogram && !entry->second.axis)
    entry->second.histograms.resize(1);
  return isNew;
}

llvm::Error Taps::start(int64_t runs) {
  exchangesLeft = llvm::divideCeil(runs, runsPerExchange * ranks.getSize());
  std::string plan;
  for (const auto &[key, tap] : taps)
    plan += key + (tap.histograms.empty() ? "," : ";");
  if (llvm::Error error = ranks.expectSame("the model or the recipe", plan))
    return error;
  return ranks.expectSame("the number of samples", std::to_string(runs));
}

/// The extremes of `values`, which are also counted if there are `histograms`.
static Statistics scan(std::span<const float> values,
                       std::vector<BinCounter> &histograms,
                       runtime::ThreadPool *pool) {
  // Small enough that the second pass finds it in the first-level cache.
  constexpr size_t pieceSize = 4096;
  bool isShared = pool && values.size() >= pool->size() * minValuesPerThread;
  std::vector<Statistics> parts(isShared ? pool->size() : 1);
  // Counts add up exactly, so each thread keeps its own.
  if (!histograms.empty() && isShared)
    histograms.resize(parts.size());
  auto scanPart = [&](size_t part) {
    Statistics seen;
    size_t end = values.size() * (part + 1) / parts.size();
    for (size_t at = values.size() * part / parts.size(); at < end;
         at += pieceSize) {
      std::span<const float> piece =
          values.subspan(at, std::min(pieceSize, end - at));
      seen.observe(piece);
      if (!histograms.empty())
        histograms[part].add(piece);
    }
    parts[part] = std::move(seen);
  };
  isShared ? forEachPart(*pool, parts.size(), scanPart) : scanPart(0);
  for (const Statistics &part : llvm::drop_begin(parts))
    parts[0].merge(part);
  return std::move(parts[0]);
}

void Taps::observe(llvm::StringRef key, llvm::ArrayRef<float> values,
                   llvm::ArrayRef<int64_t> shape, runtime::ThreadPool *pool) {
  auto *entry = taps.find(key.str());
  Tap &tap = entry->second;
  Statistics seen;
  if (tap.axis)
    seen.observe(values, {shape[*tap.axis],
                          countElements(shape.drop_front(*tap.axis + 1))});
  else
    seen = scan(values, tap.histograms, pool);
  tap.nonFiniteCount += seen.nonFiniteCount;
  for (Range range : seen.extremes)
    sightings.push_back({run, static_cast<uint32_t>(entry - taps.begin()),
                         static_cast<uint32_t>(seen.extremes.size()), range});
}

llvm::Error Taps::endRun() {
  return ++run == runsPerExchange ? exchange() : llvm::Error::success();
}

void Taps::takeIn(std::span<const Sighting> channels) {
  std::vector<float> ends;
  for (const Sighting &channel : channels)
    ends.insert(ends.end(), {channel.range.min, channel.range.max});
  taps.begin()[channels.front().tap].second.extremes.observe(
      ends, {std::ssize(channels), 2});
}

llvm::Error Taps::exchange() {
  auto all = ranks.gather<Sighting>(sightings);
  if (!all)
    return all.takeError();
  std::vector<std::span<const Sighting>> queues(all->begin(), all->end());
  for (int64_t turn : llvm::seq(runsPerExchange))
    for (std::span<const Sighting> &queue : queues)
      for (; !queue.empty() && queue.front().run == turn;
           queue = queue.subspan(queue.front().channels))
        takeIn(queue.first(queue.front().channels));
  sightings.clear();
  run = 0;
  --exchangesLeft;
  return llvm::Error::success();
}

llvm::Expected<Statistics> Taps::finish(Tap &tap) {
  Statistics statistics = std::move(tap.extremes);
  statistics.nonFiniteCount = tap.nonFiniteCount;
  if (llvm::Error error = ranks.reduce(std::span(&statistics.nonFiniteCount, 1),
                                       Reduction::Sum))
    return error;
  if (tap.histograms.empty())
    return statistics;

  std::vector<Histogram::Bin> bins;
  for (const BinCounter &histogram : tap.histograms)
    llvm::append_range(bins, histogram.getBins());
  auto all = ranks.gather<Histogram::Bin>(bins);
  if (!all)
    return all.takeError();
  statistics.histogram.emplace();
  for (const std::vector<Histogram::Bin> &ofRank : *all)
    for (Histogram::Bin bin : ofRank)
      statistics.histogram->addBin(bin);
  return statistics;
}

llvm::Expected<llvm::StringMap<Statistics>> Taps::finish() {
  // A rank whose runs ran out still owes the others an exchange, and one more
  // serves where there were only constants.
  while (exchangesLeft >= 0)
    if (llvm::Error error = exchange())
      return error;
  llvm::StringMap<Statistics> byKey;
  for (auto &[key, tap] : taps)
    if (llvm::Error error = finish(tap).moveInto(byKey[key]))
      return error;
  return byKey;
}

} // namespace qopt
