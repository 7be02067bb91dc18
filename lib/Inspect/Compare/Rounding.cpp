#include "Inspect/Compare/Rounding.h"

#include "Base/Numerics/HistogramKey.h"

#include <algorithm>
#include <cmath>

namespace qopt {

void CodeGrid::forEachRun(
    const Tensor &tensor,
    llvm::function_ref<void(int64_t, int64_t, QParams)> visit) const {
  int64_t size = tensor.size();
  int64_t run =
      axis ? countElements(tensor.getShape().drop_front(*axis + 1)) : size;
  for (int64_t begin = 0, index = 0; begin < size; begin += run) {
    visit(begin, begin + run, params[index]);
    index = index + 1 == std::ssize(params) ? 0 : index + 1;
  }
}

static float toPosition(float value, QParams params) {
  return value / params.scale + params.zeroPoint;
}

void CodeTally::add(const Tensor &tensor, const CodeGrid &grid) {
  llvm::ArrayRef<float> values = tensor.getValues<float>();
  std::vector<float> positions(values.size());
  grid.forEachRun(tensor, [&](int64_t begin, int64_t end, QParams params) {
    for (int64_t i = begin; i < end; ++i)
      positions[i] = toPosition(values[i], params);
  });
  histogram.add(positions);
  seen += std::ssize(positions);
  float lowest = grid.codes.min - 0.5F, highest = grid.codes.max + 0.5F;
  for (float position : positions)
    clipped += (position < lowest) + (position > highest);
}

void CodeTally::merge(const CodeTally &other) {
  histogram.merge(other.histogram);
  seen += other.seen;
  clipped += other.clipped;
}

double CodeTally::getClippedShare() const {
  return seen ? static_cast<double>(clipped) / seen : 0;
}

Bars CodeTally::getBars(CodeRange codes, int64_t count) const {
  std::vector<Histogram::Bin> bins = histogram.getBins();
  Range span{static_cast<float>(codes.min), static_cast<float>(codes.max)};
  if (!bins.empty())
    span = {std::min(span.min, getBinRange(bins.front().key).min),
            std::max(span.max, getBinRange(bins.back().key).min)};
  double width = std::max(double{span.max} - span.min, 1.0) / count;
  Bars bars{span, std::vector<uint64_t>(count)};
  for (Histogram::Bin bin : bins) {
    double bar = (double{getBinRange(bin.key).min} - span.min) / width;
    bars.counts[std::min<int64_t>(bar, count - 1)] += bin.count;
  }
  return bars;
}

double estimateDynamicError(const Tensor &tensor, bool byRow) {
  size_t length =
      byRow && !tensor.getShape().empty() ? tensor.getShape().back() : SIZE_MAX;
  double sum = 0;
  for (llvm::ArrayRef<float> rest = tensor.getValues<float>(); !rest.empty();) {
    llvm::ArrayRef<float> row = rest.take_front(length);
    rest = rest.drop_front(row.size());
    float largest = 0;
    for (float value : row)
      largest = std::max(largest, std::abs(value));
    // An error is uniform over one scale, unless the value is smaller.
    double scale = largest / INT8_MAX, usual = scale * scale / 12;
    for (double value : row)
      sum += std::min(value * value, usual);
  }
  return sum;
}

void keepRoundingError(Tensor &tensor, const CodeGrid &grid) {
  llvm::MutableArrayRef<float> values = tensor.getValues<float>();
  grid.forEachRun(tensor, [&](int64_t begin, int64_t end, QParams params) {
    for (float &value : values.slice(begin, end - begin))
      value =
          std::isfinite(value)
              ? dequantize(quantize(value, params, grid.codes), params) - value
              : 0;
  });
}

bool isRescaled(const Tensor &exact, const Tensor &stored,
                const CodeGrid &grid) {
  llvm::ArrayRef<float> before = exact.getValues<float>();
  llvm::ArrayRef<float> after = stored.getValues<float>();
  double squaredMoves = 0;
  grid.forEachRun(exact, [&](int64_t begin, int64_t end, QParams params) {
    for (int64_t i = begin; i < end; ++i) {
      double moved = toPosition(after[i], params) -
                     std::clamp<float>(toPosition(before[i], params),
                                       grid.codes.min, grid.codes.max);
      squaredMoves += moved * moved;
    }
  });
  // Rounding to nearest gives 1/12 a weight, and to a chosen side under 1.
  return squaredMoves > exact.size();
}

/// Scales each channel of `values` to the sum of magnitudes that it has in
/// `targets`, and returns the largest relative change. Unlike least squares,
/// this is not ruled by a few large weights, and so converges quickly.
static double matchGains(llvm::MutableArrayRef<float> values,
                         llvm::ArrayRef<float> targets,
                         llvm::ArrayRef<uint32_t> channels, int64_t count) {
  std::vector<double> gains(count), sums(count);
  for (auto [value, target, channel] : llvm::zip(values, targets, channels)) {
    gains[channel] += std::copysign(1.0F, value) * target;
    sums[channel] += std::abs(value);
  }
  double change = 0;
  for (auto [gain, sum] : llvm::zip(gains, sums)) {
    // A channel that rounding erased is an error, not a gain of 0.
    gain = gain != 0 && sum != 0 ? gain / sum : 1;
    change = std::max(change, std::abs(gain - 1));
  }
  for (auto [value, channel] : llvm::zip(values, channels))
    value *= gains[channel];
  return change;
}

namespace {

/// The output and the input channel of each weight.
struct WeightChannels {
  WeightChannels(const Tensor &weights, WeightLayout layout)
      : outputOf(weights.size()), inputOf(weights.size()) {
    llvm::ArrayRef<int64_t> shape = weights.getShape();
    int64_t width = shape[layout.inputAxis];
    outputs = shape[layout.outputAxis];
    inputs = width * layout.groups;
    int64_t outputRun = countElements(shape.drop_front(layout.outputAxis + 1));
    int64_t inputRun = countElements(shape.drop_front(layout.inputAxis + 1));
    for (auto [i, output, input] : llvm::enumerate(outputOf, inputOf)) {
      output = i / outputRun % outputs;
      input = output * layout.groups / outputs * width + i / inputRun % width;
    }
  }

  int64_t outputs, inputs;
  std::vector<uint32_t> outputOf, inputOf;
};

} // namespace

void divideByInputGains(Tensor &weights, llvm::ArrayRef<float> gains,
                        WeightLayout layout) {
  WeightChannels channels(weights, layout);
  if (std::ssize(gains) != channels.inputs)
    return;
  for (auto [weight, input] :
       llvm::zip(weights.getValues<float>(), channels.inputOf))
    if (gains[input] != 0)
      weight /= gains[input];
}

double estimateEvenShare(const Tensor &weights, WeightLayout layout) {
  if (layout.groups != 1)
    return 1;
  auto [outputs, inputs, outputOf, inputOf] = WeightChannels(weights, layout);
  llvm::ArrayRef<float> values = weights.getValues<float>();
  std::vector<double> columns(inputs), before(outputs), after(outputs);
  for (auto [value, input] : llvm::zip(values, inputOf))
    columns[input] += double{value} * value;
  // An output's noise goes with the square of its largest weight.
  for (auto [value, output, input] : llvm::zip(values, outputOf, inputOf))
    if (double square = double{value} * value; square > 0) {
      before[output] = std::max(before[output], square);
      after[output] = std::max(after[output], square / columns[input]);
    }
  double share = llvm::sum_of(after) * llvm::sum_of(columns) / inputs /
                 llvm::sum_of(before);
  return share < 1 ? share : 1;
}

void matchChannelGains(Tensor &exact, const Tensor &stored,
                       WeightLayout layout) {
  auto [outputs, inputs, outputOf, inputOf] = WeightChannels(exact, layout);
  constexpr int maxRounds = 50;
  constexpr double tolerance = 1e-3;
  llvm::MutableArrayRef<float> values = exact.getValues<float>();
  llvm::ArrayRef<float> targets = stored.getValues<float>();
  for (int round = 0; round < maxRounds; ++round) {
    matchGains(values, targets, outputOf, outputs);
    if (matchGains(values, targets, inputOf, inputs) < tolerance)
      break;
  }
}

} // namespace qopt
