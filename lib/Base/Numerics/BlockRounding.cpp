#include "Base/Numerics/BlockRounding.h"

#include "Base/Numerics/WideVectors.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

namespace qopt {
namespace {

using Lanes = FeedbackRounder::Lanes;
constexpr int64_t laneCount = std::tuple_size_v<Lanes>;

int64_t roundUp(int64_t value, int64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

float roundToBFloat16(float value) {
  return std::bit_cast<float>((std::bit_cast<uint32_t>(value) + 0x8000) &
                              0xFFFF0000);
}

/// Each entry as a share of the mean, plus `floor`.
std::vector<double> normalize(std::vector<double> powers, double floor) {
  double mean =
      std::accumulate(powers.begin(), powers.end(), 0.0) / powers.size();
  for (double &power : powers)
    power = mean > 0 ? power / mean + floor : 1;
  return powers;
}

/// After a rotation, a block's error is the product of its inputs' power and
/// its weights'. That is least if the two are alike in each column.
std::vector<float> chooseGains(std::span<const MatrixView> matrices,
                               std::span<const float> inputPowers) {
  int64_t depth = matrices.front().depth;
  std::vector<double> weights(depth), inputs(depth, 1);
  for (const MatrixView &matrix : matrices)
    for (int64_t i = 0; i < std::ssize(matrix.values); ++i)
      weights[matrix.isTransposed ? i / matrix.rows : i % depth] +=
          double{matrix.values[i]} * matrix.values[i];
  std::ranges::copy(inputPowers, inputs.begin());
  weights = normalize(std::move(weights), 1e-8);
  inputs = normalize(std::move(inputs), 1e-3);
  std::vector<float> gains(depth);
  for (int64_t i = 0; i < depth; ++i)
    gains[i] = roundToBFloat16(
        static_cast<float>(std::sqrt(std::sqrt(weights[i] / inputs[i]))));
  return gains;
}

/// The codes of one block for each lane, less the middle one.
struct BlockGrid {
  [[gnu::always_inline]] float findStep(float weight, size_t lane) const {
    constexpr float shifter = 0x1.8p23F;
    float scaled = std::min(std::max(weight * inverses[lane], -half), half - 1);
    return (scaled + shifter) - shifter;
  }

  [[gnu::always_inline]] void setScale(size_t lane, float scale) {
    bool isUsable = std::abs(scale) > 0x1p-120F;
    scales[lane] = isUsable ? scale : 0;
    inverses[lane] = isUsable ? 1 / scale : 0;
  }

  float half;
  Lanes scales{};
  Lanes inverses{};
};

/// There is one more code below 0 than above, so the sign of the scale puts the
/// largest weight on that side.
[[gnu::always_inline]] inline BlockGrid
fitGrid(std::span<const Lanes> weights, std::span<const float> importance,
        float half) {
  Lanes largest{}, leastErrors;
  for (const Lanes &column : weights)
    for (size_t lane = 0; lane < laneCount; ++lane)
      largest[lane] = std::abs(column[lane]) > std::abs(largest[lane])
                          ? column[lane]
                          : largest[lane];
  leastErrors.fill(INFINITY);
  BlockGrid best{half}, tried{half};
  for (float beyond : {0.0F, -0.45F, 0.4F, 0.9F, 1.4F, 2.0F}) {
    for (size_t lane = 0; lane < laneCount; ++lane)
      tried.setScale(lane, roundToBFloat16(-largest[lane] / (half + beyond)));
    Lanes errors{};
    for (size_t i = 0; i < weights.size(); ++i)
      for (size_t lane = 0; lane < laneCount; ++lane) {
        float weight = weights[i][lane];
        float error =
            tried.findStep(weight, lane) * tried.scales[lane] - weight;
        errors[lane] += error * error * importance[i];
      }
    for (size_t lane = 0; lane < laneCount; ++lane)
      if (beyond == 0 || errors[lane] < leastErrors[lane]) {
        leastErrors[lane] = errors[lane];
        best.setScale(lane, tried.scales[lane]);
      }
  }
  return best;
}

} // namespace

int64_t chooseMomentSpan(int64_t depth) {
  constexpr int64_t widest = 2048;
  int64_t spans = roundUp(depth, widest) / widest;
  return roundUp((depth + spans - 1) / spans, maxBlockSize);
}

BlockRounder::BlockRounder(std::span<const MatrixView> matrices,
                           int64_t blockSize, InputKnowledge input)
    : blockSize(blockSize), gains(chooseGains(matrices, input.powers)),
      span(chooseMomentSpan(std::ssize(gains))) {
  int64_t depth = std::ssize(gains), first = 0;
  gains.resize(roundUp(depth, blockSize), 1);
  importance.assign(gains.size(), 1);
  for (std::vector<float> &moments : input.moments) {
    addSpan(std::exchange(moments, {}), first, std::min(span, depth - first));
    first += span;
  }
}

/// Brings the moments to the basis in which the weights are rounded.
void BlockRounder::addSpan(std::span<const float> moments, int64_t first,
                           int64_t count) {
  int64_t size = roundUp(count, blockSize);
  std::vector<float> square(size * size), triangle;
  const float *next = moments.data();
  for (int64_t i = 0; i < count; ++i)
    for (int64_t j = 0; j <= i; ++j)
      square[i * size + j] = square[j * size + i] =
          *next++ * gains[first + i] * gains[first + j];
  rotateBlocks(square, blockSize);
  rotateBlocks(square, blockSize, size);
  for (int64_t i = 0; i < size; ++i) {
    triangle.insert(triangle.end(), &square[i * size],
                    &square[i * size + i] + 1);
    importance[first + i] = triangle.back();
  }
  feedback.emplace_back(triangle, size);
}

/// Some rows from `first` on, side by side, in the basis of their codes.
std::vector<Lanes> BlockRounder::loadPanel(const MatrixView &matrix,
                                           int64_t first) const {
  std::vector<Lanes> panel(gains.size());
  int64_t rows = std::min(laneCount, matrix.rows - first);
  for (int64_t column = 0; column < matrix.depth; ++column) {
    float factor = 1 / (gains[column] * blockSize);
    for (int64_t lane = 0; lane < rows; ++lane)
      panel[column][lane] = matrix(first + lane, column) * factor;
  }
  rotateBlocks({panel.front().data(), panel.size() * laneCount}, blockSize,
               laneCount);
  return panel;
}

BlockMatrix BlockRounder::round(const MatrixView &matrix, int64_t bits,
                                bool usesFeedback) const {
  BlockMatrix result(matrix.rows, std::ssize(gains), bits, blockSize);
  result.gains = gains;
  int middle = result.getMiddleCode();
  std::ranges::fill(result.zeroPoints, middle);
  for (int64_t first = 0; first < matrix.rows; first += laneCount) {
    std::vector<Lanes> panel = loadPanel(matrix, first);
    int64_t rows = std::min(laneCount, matrix.rows - first);
    std::vector<BlockGrid> grids;
    for (int64_t block = 0; block < result.countBlocks(); ++block) {
      grids.push_back(callWithWideVectors<fitGrid>(
          std::span(panel).subspan(block * blockSize, blockSize),
          std::span(importance).subspan(block * blockSize),
          static_cast<float>(middle)));
      for (int64_t lane = 0; lane < rows; ++lane)
        result.scales[(first + lane) * result.countBlocks() + block] =
            grids.back().scales[lane];
    }
    auto snap = [&](int64_t column, Lanes &weights) {
      const BlockGrid &grid = grids[column / blockSize];
      for (int64_t lane = 0; lane < rows; ++lane) {
        float step = grid.findStep(weights[lane], lane);
        result.setCode((first + lane) * result.depth + column,
                       static_cast<int>(step) + middle);
        weights[lane] = step * grid.scales[lane];
      }
    };
    int64_t column = 0;
    for (; usesFeedback && column < std::ssize(feedback) * span; column += span)
      feedback[column / span].round(
          std::span(panel).subspan(column),
          [&](size_t input, Lanes &weights) { snap(column + input, weights); });
    for (; column < result.depth; ++column)
      snap(column, panel[column]);
  }
  return result;
}

} // namespace qopt
