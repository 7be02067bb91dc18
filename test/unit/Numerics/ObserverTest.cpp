// Statistics, ranges and parameters together, against PyTorch's observers.

#include "Numerics/Golden.h"
#include "qopt/Numerics/Calibration.h"

#include <gtest/gtest.h>

#include <cmath>

using namespace qopt;
using namespace qopt::golden;

namespace {

ChannelLayout getLayout(const Value &batch, std::optional<int64_t> axis) {
  if (!axis)
    return {};
  const Array *level = batch.getAsArray();
  for (int64_t i = 0; i < *axis; ++i)
    level = level->front().getAsArray();
  return {static_cast<int64_t>(level->size()),
          static_cast<int64_t>(toFloats(level->front()).size())};
}

void checkState(const Statistics &statistics, const Value &testCase,
                const Value &state) {
  const Value &arguments = get(testCase, "args");
  bool isMoving = getString(testCase, "observer").starts_with("Moving");
  auto ranges = chooseRanges(
      statistics, {isMoving ? Method::MovingAverage : Method::MinMax});
  std::vector<float> expectedMin = getFloats(state, "min");
  if (expectedMin.empty() || expectedMin[0] == INFINITY) {
    EXPECT_FALSE(ranges);
    return;
  }
  ASSERT_TRUE(ranges);

  llvm::StringRef scheme = getString(arguments, "qscheme");
  Grid grid{getCodes(testCase),
            scheme.ends_with("symmetric") ? Scheme::Symmetric : Scheme::Affine};
  // PyTorch rounds the middle down when unsigned codes are spelled out.
  if (get(arguments, "quant_min").getAsInteger() == 0)
    grid.symmetricZeroPoint = grid.codes.max / 2;
  float minScale = get(arguments, "eps").getAsNumber().value_or(0x1p-23);

  std::vector<float> minima, maxima, scales, zeroPoints;
  for (Range range : *ranges) {
    minima.push_back(range.min);
    maxima.push_back(range.max);
    auto append = [&](auto params) {
      scales.push_back(params.scale);
      zeroPoints.push_back(params.zeroPoint);
    };
    if (scheme.ends_with("float_qparams"))
      append(chooseFloatQParams(range, grid.codes, minScale));
    else
      append(chooseQParams(range, grid, minScale));
  }
  EXPECT_EQ(minima, expectedMin);
  EXPECT_EQ(maxima, getFloats(state, "max"));
  EXPECT_EQ(scales, getFloats(state, "scale"));
  EXPECT_EQ(zeroPoints, getFloats(state, "zero_point"));
}

TEST(Observer, MatchesGolden) {
  Value file = load("observers.json");
  ASSERT_FALSE(getArray(file, "cases").empty());
  for (const Value &testCase : getArray(file, "cases")) {
    llvm::StringRef input = getString(testCase, "input");
    if (input.ends_with("_unspecified"))
      continue;
    SCOPED_TRACE(input.str());
    const Value &arguments = get(testCase, "args");
    auto axis = get(arguments, "ch_axis").getAsInteger();
    float constant =
        get(arguments, "averaging_constant").getAsNumber().value_or(0.01);
    const Value *state = getArray(testCase, "states").data();
    Statistics statistics;
    checkState(statistics, testCase, *state);
    for (const Value &batch : getArray(get(file, "inputs"), input)) {
      statistics.observe(toFloats(batch), getLayout(batch, axis), constant);
      checkState(statistics, testCase, *++state);
    }
  }
}

} // namespace
