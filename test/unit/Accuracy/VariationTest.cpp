#include "Inspect/Compare/Variation.h"

#include "llvm/ADT/STLExtras.h"

#include <gtest/gtest.h>

#include <random>

using namespace qopt;

namespace {

constexpr int64_t runs = 64;
using ByIndex = float (*)(int64_t);

/// Outputs of 1 x `width` normal values, each with its own offset and spread.
std::vector<Sample> draw(ByIndex offset, ByIndex spread, int64_t width = 8) {
  std::vector<Sample> samples(runs);
  for (auto [seed, sample] : llvm::enumerate(samples)) {
    std::mt19937 random(seed);
    std::normal_distribution<float> normal;
    Tensor &output =
        sample.expected.emplace_back(ElementType::F32, Shape{1, width});
    for (auto [index, value] : llvm::enumerate(output.getValues<float>()))
      value = offset(index) + spread(index) * normal(random);
  }
  return samples;
}

/// The lowest SQNR of any part, when `spoil` changes each output.
template <typename T, typename Spoil>
double judge(const std::vector<Sample> &samples, Spoil spoil) {
  std::vector<OutputPart> parts = findParts(samples);
  std::vector<double> noises(parts.size());
  for (const Sample &sample : samples) {
    Tensor found = sample.expected.front();
    for (auto [index, value] : llvm::enumerate(found.getValues<T>()))
      value = spoil(index, value);
    for (auto [noise, share] :
         llvm::zip(noises, measureParts(parts, sample.expected, found)))
      noise += share;
  }
  return toSqnr(*llvm::max_element(noises));
}

float zero(int64_t) { return 0; }
float one(int64_t) { return 1; }
float addTenth(int64_t, float value) { return value + 0.1F; }

TEST(Variation, AConstantPartDoesNotFlatterTheFigure) {
  EXPECT_NEAR(judge<float>(draw(zero, one), addTenth), 20, 1);
  ByIndex offset = [](int64_t index) { return 100.0F * index; };
  EXPECT_NEAR(judge<float>(draw(offset, one), addTenth), 20, 1);
}

TEST(Variation, ALoudPartDoesNotHideAQuietOne) {
  std::vector<Sample> samples =
      draw(zero, [](int64_t index) { return index < 5 ? 500.0F : 1.0F; });
  EXPECT_EQ(findParts(samples).back().indices, std::vector<int64_t>({5, 6, 7}));
  EXPECT_NEAR(judge<float>(samples, addTenth), 20, 1);
}

TEST(Variation, ASlowDeclineIsSplitToo) {
  ByIndex halving = [](int64_t index) { return 128.0F / (1 << index); };
  EXPECT_LT(judge<float>(draw(zero, halving), addTenth), 28);
}

TEST(Variation, NumbersBetween0And1NeedNotBeProbabilities) {
  ByIndex half = [](int64_t) { return 0.5F; };
  ByIndex uneven = [](int64_t index) { return index ? 0.001F : 0.1F; };
  EXPECT_EQ(findParts(draw(half, uneven)).size(), 2U);
  ByIndex rare = [](int64_t index) { return index ? 0.01F : 0.5F; };
  EXPECT_EQ(findParts(draw(rare, uneven)).size(), 1U);
}

TEST(Variation, OneLoudIndexIsNoClass) {
  ByIndex first = [](int64_t index) { return index ? 1.0F : 100.0F; };
  std::vector<OutputPart> parts = findParts(draw(first, first, 40));
  EXPECT_EQ(parts.back().indices.size(), 39U);
}

TEST(Variation, ClassScoresHavePeaks) {
  std::vector<Sample> samples = draw(one, one, 200);
  EXPECT_FALSE(findParts(samples).front().hasPeaks);
  for (auto [label, sample] : llvm::enumerate(samples))
    sample.expected.front().getValues<float>()[label] += 10;
  EXPECT_TRUE(findParts(samples).front().hasPeaks);
}

TEST(Variation, NanIsInfiniteNoise) {
  auto spoil = [](int64_t index, float value) { return index ? value : NAN; };
  EXPECT_EQ(judge<float>(draw(zero, one), spoil), -INFINITY);
}

TEST(Variation, IntegersAreJudgedAsLabelsOrAsNumbers) {
  std::vector<Sample> samples(runs);
  for (auto [run, sample] : llvm::enumerate(samples))
    llvm::fill(sample.expected.emplace_back(ElementType::I32, Shape{100})
                   .getValues<int32_t>(),
               4 * run);
  auto flipOne = [](int64_t index, int32_t label) {
    return index ? label : -999;
  };
  EXPECT_NEAR(judge<int32_t>(samples, flipOne), 30, 0.1);
  auto addOne = [](int64_t, int32_t pixel) { return pixel + 1; };
  EXPECT_NEAR(judge<int32_t>(samples, addOne), 37.4, 0.2);
}

} // namespace
