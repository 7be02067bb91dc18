#include "Base/Numerics/WeightRounding.h"

#include "Base/Numerics/WideVectors.h"
#include "qopt/Numerics/Statistics.h"

#include <numeric>

namespace qopt {
namespace {

/// The share of the mean power that is added to each input's own. It keeps the
/// rounding from leaning on what the data only happens to show.
constexpr double damping = 0.01;

[[gnu::always_inline]] inline double
sumSquaredErrors(std::span<const float> weights, Snapper snap, float norm) {
  // Independent lanes let compilers vectorize this without fast-math.
  constexpr size_t laneCount = 16;
  std::array<float, laneCount> sums{};
  auto add = [&](std::span<const float> values) {
    for (size_t lane = 0; lane < values.size(); ++lane) {
      float error = (snap(values[lane]) - values[lane]) * norm;
      sums[lane] += error * error;
    }
  };
  for (; weights.size() >= laneCount; weights = weights.subspan(laneCount))
    add(weights.first<laneCount>());
  add(weights);
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

size_t locate(size_t row, size_t column) {
  size_t later = std::max(row, column);
  return later * (later + 1) / 2 + std::min(row, column);
}

using Lanes = FeedbackRounder::Lanes;

[[gnu::always_inline]] inline Lanes sumOwed(std::span<const float> feedback,
                                            std::span<const Lanes> errors,
                                            size_t input) {
  Lanes owed{};
  for (size_t i = input + 1; i < errors.size(); ++i) {
    float factor = feedback[i * (i + 1) / 2 + input];
    for (size_t lane = 0; lane < owed.size(); ++lane)
      owed[lane] += factor * errors[i][lane];
  }
  return owed;
}

} // namespace

Range findExtremes(std::span<const float> values) {
  Statistics seen{.extremes = {Range()}};
  seen.observe(values);
  return seen.extremes.front();
}

Range fitWeightRange(std::span<const float> weights, Grid grid) {
  constexpr int candidates = 16;
  Range full = findExtremes(weights), best = full;
  float norm = 1 / chooseModelQParams(full, grid).scale;
  // Clipping pays only for the first few codes, however many there are.
  float shrink = std::min(0.04F, 1.0F / (grid.codes.max - grid.codes.min));
  auto measure = [&](Range range) {
    return callWithWideVectors<sumSquaredErrors>(weights, Snapper(range, grid),
                                                 norm);
  };
  double least = measure(full);
  for (int i = 1; i < candidates; ++i) {
    Range range = {full.min * (1 - i * shrink), full.max * (1 - i * shrink)};
    if (double error = measure(range); error < least) {
      least = error;
      best = range;
    }
  }
  return best;
}

FeedbackRounder::FeedbackRounder(std::span<const float> moments, size_t size)
    : order(size) {
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t input) {
    return std::pair(moments[locate(input, input)], input);
  });
  double power = 0;
  std::vector<double> rest(locate(size, 0)), column(size);
  for (size_t i = 0; i < size; ++i) {
    power += moments[locate(i, i)];
    for (size_t j = 0; j <= i; ++j)
      rest[locate(i, j)] = moments[locate(order[i], order[j])];
  }

  for (size_t j = 0; j < size; ++j) {
    double pivot = rest[locate(j, j)] + damping * power / size;
    if (pivot <= 0)
      return;
    for (size_t i = j + 1; i < size; ++i) {
      double *row = &rest[locate(i, 0)];
      column[i] = row[j];
      double factor = row[j] /= pivot;
      for (size_t k = j + 1; k <= i; ++k)
        row[k] -= factor * column[k];
    }
  }
  feedback.assign(rest.begin(), rest.end());
}

// With errors e, the output's squared error is the sum over j of
// D[j] * (e[j] + sum of L[i][j] * e[i] for i > j)^2. Going from the last to the
// first, each weight takes the code that makes its own term least.
void FeedbackRounder::round(std::span<float> weights, Snapper snap) const {
  std::vector<float> owed(order.size());
  for (size_t i = order.size(); i-- > 0;) {
    float &weight = weights[order[i]];
    float rounded = snap(weight - owed[i]);
    float error = rounded - weight;
    weight = rounded;
    if (feedback.empty())
      continue;
    const float *row = &feedback[locate(i, 0)];
    for (size_t j = 0; j < i; ++j)
      owed[j] += row[j] * error;
  }
}

void FeedbackRounder::round(
    std::span<const Lanes> weights,
    const std::function<void(size_t input, Lanes &)> &snap) const {
  std::vector<Lanes> errors(order.size());
  for (size_t i = order.size(); i-- > 0;) {
    const Lanes &own = weights[order[i]];
    Lanes owed = feedback.empty()
                     ? Lanes()
                     : callWithWideVectors<sumOwed>(feedback, errors, i);
    std::ranges::transform(own, owed, errors[i].begin(), std::minus());
    snap(order[i], errors[i]);
    std::ranges::transform(errors[i], own, errors[i].begin(), std::minus());
  }
}

} // namespace qopt
