// Reads statistics, merges them, and chooses ranges from them by each method.

#include "Quantize/Calibrate/Statistics.h"
#include "Harness.h"
#include "qopt/Numerics/Calibration.h"

#include <cmath>

void qopt::fuzz::readInput(llvm::StringRef input) {
  StatisticsTable table;
  if (errorToBool(readStatistics(MemoryFile(input).getPath()).moveInto(table)))
    return;
  Statistics merged;
  merged.histogram.emplace();
  for (const auto &[key, value] : table) {
    merged.merge(value.statistics);
    // A search takes long, so each input tries just one method.
    auto method = static_cast<Method>(
        input.size() % (llvm::to_underlying(Method::Entropy) + 1));
    for (Range range : chooseRanges(merged, {.method = method})
                           .value_or(std::vector<Range>()))
      require(std::isfinite(range.min) && std::isfinite(range.max) &&
                  range.min <= range.max,
              "a chosen range is finite and in order");
  }
}
