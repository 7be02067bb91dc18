#include "Commands.h"
#include "Compile/Jit/Peak.h"
#include "Console.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Types.h"
#include "Inspect/Explain/Table.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Support/JSON.h"

#include <cmath>

using namespace mlir;

namespace qopt::driver {
namespace {

using Clock = std::chrono::steady_clock;

/// Inputs for a model that was given no data: varied floats, and integers of 0,
/// which any table has as an index. A symbolic dimension is 1.
std::vector<Tensor> makeUpInputs(ArrayRef<Port> ports) {
  std::vector<Tensor> inputs;
  for (const Port &port : ports) {
    Shape shape = port.shape;
    std::ranges::replace(shape, anySize, 1);
    Tensor &input = inputs.emplace_back(port.type, shape);
    if (port.type == ElementType::F32)
      for (auto [i, value] : llvm::enumerate(input.getValues<float>()))
        value = static_cast<float>(i * 7919 % 2001) / 1000 - 1;
  }
  return inputs;
}

struct Timings {
  std::vector<double> runs;
  /// Each launch's total over all runs, and how often it ran.
  llvm::MapVector<LaunchOp, std::pair<double, int64_t>> launches;
};

using Runs = std::vector<std::vector<Tensor>>;

/// The first run of the data. With state, the last of its first few, after
/// those that lead up to it.
FailureOr<Runs> readRuns(Console &console, Runner &engine,
                         const Arguments &arguments) {
  ArrayRef<Port> ports = engine.getSignature().inputs;
  if (arguments.data.empty())
    return Runs{makeUpInputs(ports)};
  // A batch that fits the model is timed whole.
  std::unique_ptr<SampleReader> samples = engine.takeSamples(
      SampleReader::open(arguments.data, ports, {.photos = arguments.photos}));
  if (!samples)
    return failure();
  constexpr int64_t maxRuns = 8;
  Runs runs(engine.hasStates() ? std::min(samples->getRunCount(), maxRuns) : 1);
  for (std::vector<Tensor> &inputs : runs)
    if (!console.check(samples->next().moveInto(inputs)))
      return failure();
  return runs;
}

/// Times the last of `runs` `count` times; or if that is 0, ten times and for
/// `duration` at least.
LogicalResult measure(Runner &engine, const Runs &runs, unsigned count,
                      std::chrono::milliseconds duration, bool profiles,
                      Timings &timings) {
  constexpr size_t minRuns = 10;
  RunHooks hooks;
  if (profiles)
    hooks.profile = [&](LaunchOp launch, double seconds) {
      auto &[total, calls] = timings.launches[launch];
      total += 1e3 * seconds;
      ++calls;
    };
  std::vector<Tensor> outputs;
  Clock::time_point end = Clock::now() + duration;
  while (count ? timings.runs.size() < count
               : timings.runs.size() < minRuns || Clock::now() < end) {
    engine.resetStates();
    for (const std::vector<Tensor> &inputs : ArrayRef(runs).drop_back())
      if (failed(engine.run(inputs, outputs)))
        return failure();
    Clock::time_point start = Clock::now();
    if (failed(engine.run(runs.back(), outputs, hooks)))
      return failure();
    timings.runs.push_back(
        std::chrono::duration<double, std::milli>(Clock::now() - start)
            .count());
  }
  return success();
}

int64_t countBytes(Value tensor) {
  if (!getTensorType(tensor).hasStaticShape())
    return 0;
  return countElements(getShape(tensor)) *
         getByteWidth(*getStorage(tensor.getType()));
}

struct ProfileRow {
  std::string name;
  std::string kernel;
  double milliseconds = 0;
  int64_t multiplyAdds = 0;
  int64_t bytes = 0;
  /// Of the peak of all threads.
  double peakShare = 0;
};

/// Means, so that the rows add up to the mean inference.
std::vector<ProfileRow> makeProfile(const Timings &timings, const Peak &peak,
                                    int threads) {
  std::vector<ProfileRow> rows;
  double between = llvm::sum_of(timings.runs);
  for (auto [launch, found] : timings.launches) {
    auto [total, calls] = found;
    int64_t trips = llvm::divideNearest(calls, timings.runs.size());
    int64_t bytes = 0;
    for (Value tensor :
         llvm::concat<Value>(launch.getResults(), launch.getInputs()))
      bytes += countBytes(tensor);
    // Only quantizing an input and dequantizing an output belong to no op.
    StringRef name = getSourceName(launch);
    rows.push_back({name.empty() ? "(conversion)" : name.str(),
                    launch.getKernel().getLeafReference().str(),
                    total / timings.runs.size(),
                    static_cast<int64_t>(launch.getMultiplyAdds()) * trips,
                    bytes * trips});
    if (ProfileRow &row = rows.back(); row.multiplyAdds)
      row.peakShare = 1e3 * row.multiplyAdds / row.milliseconds /
                      (threads * peak.get(launch));
    between -= total;
  }
  rows.push_back({"(between kernels)", "", between / timings.runs.size()});
  return rows;
}

void printProfile(ArrayRef<ProfileRow> profile, const Peak &peak) {
  double total = 0;
  for (const ProfileRow &row : profile)
    total += row.milliseconds;
  std::vector<TableRow> rows = {
      {"name", "kernel", "ms", "share", "GMAC/s", "of peak", "bytes"}};
  for (const ProfileRow &row : profile) {
    std::string rate, peakShare;
    if (row.multiplyAdds) {
      rate = llvm::formatv("{0:F1}", row.multiplyAdds / row.milliseconds / 1e6);
      peakShare = llvm::formatv("{0:P0}", row.peakShare);
    }
    rows.push_back({row.name, row.kernel,
                    llvm::formatv("{0:F4}", row.milliseconds),
                    llvm::formatv("{0:P1}", row.milliseconds / total), rate,
                    peakShare, std::to_string(row.bytes)});
  }
  printTable(rows, llvm::outs());
  llvm::outs() << llvm::formatv(
      "peak of one core: {0:F1} GMAC/s on codes, {1:F1} on floats\n",
      peak.codes / 1e9, peak.floats / 1e9);
}

llvm::json::Value toJson(const ProfileRow &row) {
  return llvm::json::Object{{"name", llvm::json::fixUTF8(row.name)},
                            {"kernel", row.kernel},
                            {"ms", row.milliseconds},
                            {"multiply_adds", row.multiplyAdds},
                            {"peak_share", row.peakShare},
                            {"bytes", row.bytes}};
}

void report(Runner &engine, Timings timings, const Peak &peak,
            const Arguments &arguments) {
  int threads = engine.getThreadCount();
  std::vector<ProfileRow> profile = makeProfile(timings, peak, threads);
  std::vector<double> &runs = timings.runs;
  llvm::sort(runs);
  double median = (runs[(runs.size() - 1) / 2] + runs[runs.size() / 2]) / 2;
  StringRef target = engine.getTarget().name;
  if (!arguments.json) {
    if (arguments.profile)
      printProfile(profile, peak);
    llvm::outs() << llvm::formatv("median {0:F3} ms, fastest {1:F3} ms, over "
                                  "{2} runs on {3} thread{4}, target {5}\n",
                                  median, runs.front(), runs.size(), threads,
                                  threads == 1 ? "" : "s", target);
    return;
  }
  llvm::json::Object result{{"median_ms", median},
                            {"min_ms", runs.front()},
                            {"runs", runs.size()},
                            {"threads", threads},
                            {"target", target}};
  if (std::optional<double> seconds = engine.getReadySeconds())
    result["ready_ms"] = 1e3 * *seconds;
  if (arguments.profile) {
    result["profile"] = llvm::json::Array(llvm::map_range(profile, toJson));
    result["peak_gmacs"] = llvm::json::Object{{"codes", peak.codes / 1e9},
                                              {"floats", peak.floats / 1e9}};
  }
  llvm::outs() << llvm::json::Value(std::move(result)) << '\n';
}

} // namespace

bool benchModel(const Arguments &arguments) {
  Console console;
  std::unique_ptr<Runner> engine = console.open(arguments);
  if (!engine)
    return false;
  FailureOr<Runs> runs = readRuns(console, *engine, arguments);
  if (failed(runs))
    return false;

  // The first run compiles, and the next ones fill the caches.
  constexpr unsigned warmUpRuns = 4;
  Timings warmUp, timings;
  if (failed(measure(*engine, *runs, warmUpRuns, {}, false, warmUp)) ||
      failed(measure(*engine, *runs, arguments.runs, std::chrono::seconds(1),
                     arguments.profile, timings)))
    return false;
  FailureOr<Peak> peak =
      arguments.profile ? measurePeak(console.getContext(), engine->getTarget())
                        : Peak();
  if (failed(peak))
    return false;
  report(*engine, std::move(timings), *peak, arguments);
  return true;
}

} // namespace qopt::driver
