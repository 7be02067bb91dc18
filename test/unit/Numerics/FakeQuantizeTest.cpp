#include "qopt/Numerics/FakeQuantize.h"

#include "Numerics/Golden.h"

#include <gtest/gtest.h>

#include <cmath>

namespace qopt {
namespace {

using golden::getFloats;

Grid getGrid(const golden::Value &arguments) {
  if (golden::getString(arguments, "dtype") == "quint8")
    return {{0, golden::get(arguments, "reduce_range") == true ? 127 : 255}};
  return {{static_cast<int32_t>(getFloats(arguments, "quant_min")[0]), 127},
          Scheme::Symmetric};
}

void expectBuffers(const ObserverBuffers &buffers, const golden::Value &step) {
  std::vector<float> min = getFloats(step, "min");
  // PyTorch's buffers have no channels until they have observed.
  for (size_t channel = 0; channel < min.size(); ++channel) {
    EXPECT_EQ(buffers.ranges[channel],
              (Range{min[channel], getFloats(step, "max")[channel]}));
    EXPECT_EQ(buffers.params[channel],
              (FloatQParams{getFloats(step, "scale")[channel],
                            getFloats(step, "zero_point")[channel]}));
  }
}

void replay(const golden::Value &testCase) {
  llvm::StringRef observer = golden::getString(testCase, "observer");
  Grid grid = getGrid(golden::get(testCase, "args"));
  ObserverBuffers buffers(observer.contains("PerChannel") ? 2 : 1);
  for (const golden::Value &step : golden::getArray(testCase, "steps")) {
    if (!golden::getString(step, "error").empty())
      break;
    buffers.observerEnabled = golden::get(step, "observer_enabled") == 1;
    buffers.fakeQuantEnabled = golden::get(step, "fake_quant_enabled") == 1;
    std::vector<float> y = getFloats(step, "x");
    std::vector<float> gradients = getFloats(step, "grad_y");
    size_t innerSize = y.size() / buffers.ranges.size();
    buffers.observe(y, innerSize, grid,
                    observer.starts_with("Moving") ? std::optional(0.01F)
                                                   : std::nullopt);
    expectBuffers(buffers, step);
    for (size_t i = 0; i < y.size() && buffers.fakeQuantEnabled; ++i) {
      FloatQParams params = buffers.params[i / innerSize];
      gradients[i] *= getStraightThroughSlope(y[i], params, grid.codes);
      y[i] = fakeQuantize(y[i], params, grid.codes);
    }
    EXPECT_EQ(y, getFloats(step, "y"));
    EXPECT_EQ(gradients, getFloats(step, "grad_x"));
  }
}

TEST(FakeQuantize, MatchesPyTorchUnderEachScheduleOfFlags) {
  golden::Value file = golden::load("fake_quant.json");
  ASSERT_EQ(golden::getArray(file, "cases").size(), 15U);
  for (const golden::Value &testCase : golden::getArray(file, "cases")) {
    SCOPED_TRACE(golden::getString(testCase, "observer").str() + ", " +
                 golden::getString(testCase, "schedule").str());
    replay(testCase);
  }
}

TEST(FakeQuantize, LearnableFormMatchesPyTorch) {
  golden::Value file = golden::load("learnable.json");
  ASSERT_EQ(golden::getArray(file, "cases").size(), 24U);
  for (const golden::Value &testCase : golden::getArray(file, "cases")) {
    CodeRange codes = golden::getCodes(testCase);
    std::vector<float> x = getFloats(testCase, "x");
    std::vector<float> gradients = getFloats(testCase, "grad_y");
    std::vector<float> scales = getFloats(testCase, "scale");
    size_t innerSize = x.size() / scales.size();
    float factor = golden::get(testCase, "use_grad_scaling") == true
                       ? getGradientFactor(std::ssize(x), codes)
                       : 1;
    for (size_t channel = 0; channel < scales.size(); ++channel) {
      FloatQParams params{scales[channel],
                          getFloats(testCase, "zero_point")[channel]};
      double ofScale = 0, ofZeroPoint = 0;
      for (size_t i = channel * innerSize; i < (channel + 1) * innerSize; ++i) {
        LearnableSlopes slopes = getLearnableSlopes(x[i], params, codes);
        ofScale += gradients[i] * slopes.scale * factor;
        ofZeroPoint += gradients[i] * slopes.zeroPoint * factor;
        gradients[i] *= slopes.value;
        x[i] = fakeQuantize(x[i], params, codes);
      }
      // Ten terms below 32, each rounded to a float.
      EXPECT_NEAR(ofScale, getFloats(testCase, "grad_scale")[channel], 2e-5);
      EXPECT_NEAR(ofZeroPoint, getFloats(testCase, "grad_zero_point")[channel],
                  2e-5);
    }
    EXPECT_EQ(x, getFloats(testCase, "y"));
    EXPECT_EQ(gradients, getFloats(testCase, "grad_x"));
  }
}

TEST(FakeQuantize, SaturatesInfinitiesAndKeepsNan) {
  EXPECT_EQ(fakeQuantize(INFINITY, {0.5F, 3}, {0, 15}), 6);
  EXPECT_EQ(fakeQuantize(-INFINITY, {0.5F, 3}, {0, 15}), -1.5);
  EXPECT_TRUE(std::isnan(fakeQuantize(NAN, {0.5F, 3}, {0, 15})));
  EXPECT_EQ(getStraightThroughSlope(NAN, {0.5F, 3}, {0, 15}), 0);
}

} // namespace
} // namespace qopt
