#include "Base/Numerics/SecondMoments.h"

#include <algorithm>
#include <gtest/gtest.h>
#include <random>

namespace qopt {
namespace {

/// Rows whose sizes span several powers of two.
std::vector<float> drawRows(size_t rows, size_t width) {
  std::mt19937 random(rows);
  std::normal_distribution<float> normal(0.5F, 1);
  std::vector<float> values(rows * width);
  for (size_t i = 0; i < values.size(); ++i)
    values[i] = std::ldexp(normal(random), static_cast<int>(i / width % 9) - 4);
  return values;
}

TEST(ChannelStatistics, DoNotDependOnOrderOrBatching) {
  constexpr size_t rows = 300, width = 515;
  std::vector<float> values = drawRows(rows, width);
  values[1] = NAN;
  values[2] = INFINITY;
  values[3] = 1e30F;
  std::vector<ChannelStatistics> whole(width), byRow(width);
  observeChannels(values, whole);
  for (size_t row = rows; row-- > 0;)
    observeChannels(std::span(values).subspan(row * width, width), byRow);
  EXPECT_TRUE(whole == byRow);

  double sum = 0;
  for (size_t row = 1; row <= rows; ++row)
    sum += values[row * width - 1];
  EXPECT_NEAR(whole.back().getMean(), sum / rows, ChannelStatistics::unit);
  EXPECT_EQ(whole[1].count, rows - 1);
  EXPECT_EQ(whole[2].count, rows - 1);
  EXPECT_EQ(whole[3].extremes.max, 1e30F);
  EXPECT_EQ(whole[3].getMean(), 0);
}

TEST(SecondMoments, AreCloseToTheSumsAndDoNotDependOnOrder) {
  constexpr size_t rows = 3000, width = 3;
  std::vector<float> values = drawRows(rows, width);
  std::vector<const float *> patches;
  double product = 0;
  for (size_t row = 0; row < rows; ++row) {
    patches.push_back(&values[row * width]);
    product += double{patches.back()[2]} * patches.back()[0];
  }
  MomentBlock block = splitIntoBlocks(1, width, 1).front();
  std::vector<ExactSum> whole(block.getEnd()), byRow(block.getEnd());
  addMoments(patches, block, whole);
  for (size_t row = rows; row-- > 0;)
    addMoments(std::span(patches).subspan(row, 1), block, byRow);
  EXPECT_TRUE(whole == byRow);
  // Each factor keeps at least 9 bits, and the errors are independent.
  EXPECT_NEAR(toDouble(whole[block.locate(2, 0)]) * momentUnit, product,
              product / 512);
}

} // namespace
} // namespace qopt
