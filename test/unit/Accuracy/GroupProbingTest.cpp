#include "Inspect/Compare/GroupProbing.h"

#include <gtest/gtest.h>

using namespace qopt;

namespace {

TEST(GroupProbing, FindsTheCulpritAndEachKindsShareInFewProbes) {
  constexpr size_t count = 400, kinds = 8, culprit = 123, maxProbes = 32;
  std::vector<Suspect> suspects;
  std::vector<double> truth;
  for (size_t number = 0; number < count; ++number) {
    suspects.push_back({number % kinds, 1.0 + number % 7});
    truth.push_back(suspects.back().localNoise * (1 + number % kinds));
  }
  truth[culprit] = 1e5;

  size_t probes = 0;
  std::vector<double> found =
      *probeInGroups(suspects, maxProbes, [&](llvm::ArrayRef<size_t> group) {
        ++probes;
        double sum = 0;
        for (size_t number : group)
          sum += truth[number];
        return sum;
      });
  EXPECT_LE(probes, maxProbes);
  for (size_t number = 0; number < count; ++number)
    EXPECT_NEAR(found[number], truth[number], 1e-6) << number;
}

} // namespace
