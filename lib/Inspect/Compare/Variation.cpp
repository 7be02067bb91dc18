#include "Inspect/Compare/Variation.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/Sequence.h"
#include "llvm/Support/MathExtras.h"

#include <cmath>
#include <cstring>
#include <map>

using llvm::ArrayRef;

namespace qopt {
namespace {

/// The mean of fewer values would take too much of what varies with it.
constexpr int64_t minValuesOfMean = 4;
/// The variation of fewer values is too uncertain to set an index apart.
constexpr int64_t minValuesOfIndex = 8;
/// Parts are set apart by a ratio of this much in spread, which is 15 dB.
constexpr double minSpreadRatio = 32;
constexpr int64_t minSureValues = 32, maxSureIndices = 256;
constexpr int64_t maxIndices = 1 << 16;
/// The noise that it counts as if every label is wrong. One in ten is 20 dB.
constexpr double noiseOfWrongLabels = 0.1;

/// Calls `visit` with each element's number and its index along `axis`.
template <typename Visit>
void forEachIndex(const Tensor &tensor, int64_t axis, Visit visit) {
  int64_t size = tensor.getShape()[axis], count = tensor.size();
  int64_t run = countElements(tensor.getShape().drop_front(axis + 1));
  for (int64_t element = 0; element < count;)
    for (int64_t index = 0; index < size; ++index)
      for (int64_t end = element + run; element < end; ++element)
        visit(element, index);
}

struct Tally {
  double sum = 0;
  int64_t count = 0;
};

/// The values at one index of an axis.
struct Slice {
  /// About one mean for all of them. A row that is the same in each run, as
  /// that of a padding token, is thus as large as any other. Zeros do not
  /// count, so neither is a channel small because a ReLU mostly shuts it.
  double getSpread() const {
    return std::max(squares - sum * sum / count, 0.0) / (count - zeros);
  }
  /// For a probability, whose small changes then decide nothing.
  bool isNearlyCertain() const { return std::abs(sum / count - 0.5) > 0.4; }

  double sum = 0, squares = 0, variation = 0;
  int64_t count = 0, zeros = 0;
};

/// One output, in all runs.
class OutputRuns {
public:
  template <typename Pointers>
  OutputRuns(const Pointers &tensors, size_t output)
      : output(output), runs(tensors.begin(), tensors.end()) {
    findMeans();
  }

  /// The first is the whole.
  std::vector<OutputPart> findParts() const {
    std::vector<OutputPart> parts;
    double variation = 0, power = 0;
    bool areProbabilities = true;
    for (const Tensor *run : runs)
      for (auto [element, value] : llvm::enumerate(run->getValues<float>())) {
        if (isMask(value))
          continue;
        variation += getDeviation(element, value);
        power += double{value} * value;
        areProbabilities &= value >= 0 && value <= 1;
      }
    // What varies by no more than a float's last bits is constant.
    constexpr double leastShare = 1e-12;
    bool varies = variation > leastShare * power;
    parts.push_back({output, std::nullopt, {}, varies ? variation : power});
    parts.back().hasPeaks = varies && hasPeaks();
    // The unlikely classes of a classifier are small, and do not matter.
    if (varies && !parts.back().hasPeaks)
      for (int64_t axis : llvm::seq(std::ssize(runs.front()->getShape())))
        if (isFixed(axis) && getSize(axis) <= maxIndices)
          splitAlong(axis, leastShare * power, areProbabilities, parts);
    return parts;
  }

private:
  int64_t getSize(int64_t axis) const { return runs.front()->getShape()[axis]; }
  bool isFixed(int64_t axis) const {
    return llvm::all_of(runs, [&](const Tensor *run) {
      return run->getShape()[axis] == getSize(axis);
    });
  }

  /// The constant part has a value for each element if there are runs enough
  /// to find it, and else for as many of the last axes as the data allows.
  void findMeans() {
    int64_t values = 0, period = 1;
    for (const Tensor *run : runs)
      values += run->size();
    if (values < minValuesOfMean)
      return;
    for (int64_t axis = std::ssize(runs.front()->getShape()) - 1;
         axis >= 0 && isFixed(axis) &&
         values >= minValuesOfMean * period * getSize(axis);
         --axis)
      period *= getSize(axis);
    means.resize(period);
    for (const Tensor *run : runs)
      for (auto [element, value] : llvm::enumerate(run->getValues<float>()))
        if (Tally &mean = means[element % period]; !isMask(value)) {
          mean.sum += value;
          ++mean.count;
        }
  }

  /// The element's share of the unbiased sum of squares.
  double getDeviation(int64_t element, double value) const {
    Tally mean = means.empty() ? Tally() : means[element % means.size()];
    if (mean.count < 2)
      return value * value;
    double deviation = value - mean.sum / mean.count;
    return deviation * deviation * mean.count / (mean.count - 1);
  }

  /// The largest square among n normal values is about 2 ln n times their mean.
  bool hasPeaks() const {
    constexpr double leastExcess = 3;
    std::map<int64_t, int64_t> peaks;
    int64_t rows = 0;
    for (const Tensor *run : runs) {
      ArrayRef<float> values = run->getValues<float>();
      int64_t length = run->getShape().empty() ? 1 : run->getShape().back();
      for (int64_t start = 0; start < std::ssize(values); start += length) {
        ArrayRef<float> row = values.slice(start, length);
        int64_t best = llvm::max_element(row) - values.begin();
        double sum = 0;
        for (int64_t element : llvm::seq(start, start + length))
          sum += getDeviation(element, values[element]);
        bool standsOut =
            length > 1 && getDeviation(best, values[best]) * length >
                              leastExcess * 2 * std::log(length) * sum;
        peaks[best - start] += standsOut;
        ++rows;
      }
    }
    // One index that always stands out is a loud part, and no class.
    auto counts = llvm::make_second_range(peaks);
    int64_t all = llvm::sum_of(counts);
    return 2 * all > rows && 4 * *llvm::max_element(counts) <= 3 * all;
  }

  void splitAlong(int64_t axis, double leastVariation, bool areProbabilities,
                  std::vector<OutputPart> &parts) const {
    std::vector<Slice> slices(getSize(axis));
    for (const Tensor *run : runs) {
      ArrayRef<float> values = run->getValues<float>();
      forEachIndex(*run, axis, [&](int64_t element, int64_t index) {
        if (isMask(values[element]))
          return;
        double value = values[element];
        Slice &slice = slices[index];
        slice.sum += value;
        slice.squares += value * value;
        slice.variation += getDeviation(element, value);
        ++slice.count;
        slice.zeros += value == 0;
      });
    }
    std::vector<std::pair<double, int64_t>> loudFirst;
    for (auto [index, slice] : llvm::enumerate(slices))
      if (slice.count - slice.zeros >= minValuesOfIndex &&
          slice.variation * std::ssize(slices) > leastVariation &&
          !(areProbabilities && slice.isNearlyCertain()))
        loudFirst.emplace_back(slice.getSpread(), index);
    llvm::sort(loudFirst, std::greater());

    // The loudest part decides the figure of the whole, so it is left out.
    size_t firstPart = parts.size();
    double top = 0, previous = 0;
    for (auto [spread, index] : loudFirst) {
      const Slice &slice = slices[index];
      // Among many indices or few values, some are quiet by chance. Then only a
      // gap starts a part, and not a slow decline.
      bool isSure = std::ssize(slices) <= maxSureIndices &&
                    slice.count - slice.zeros >= minSureValues;
      if (minSpreadRatio * spread <= (isSure ? top : previous)) {
        parts.push_back({output, axis});
        top = 0;
      }
      top = std::max(top, spread);
      previous = spread;
      if (parts.size() > firstPart) {
        parts.back().variation += slice.variation;
        parts.back().indices.push_back(index);
      }
    }
    for (OutputPart &part : llvm::drop_begin(parts, firstPart))
      llvm::sort(part.indices);
  }

  size_t output;
  std::vector<const Tensor *> runs;
  /// They repeat along the elements.
  std::vector<Tally> means;
};

double sumSquaredErrors(const OutputPart &part, const Tensor &expected,
                        const Tensor &found) {
  if (!part.axis)
    return Power::measure(expected, found).noise;
  ArrayRef<float> wanted = expected.getValues<float>();
  ArrayRef<float> values = found.getValues<float>();
  std::vector<double> sums(expected.getShape()[*part.axis]);
  forEachIndex(expected, *part.axis, [&](int64_t element, int64_t index) {
    double error = double{values[element]} - wanted[element];
    sums[index] += isMask(wanted[element]) ? 0 : error * error;
  });
  double sum = 0;
  for (int64_t index : part.indices)
    sum += sums[index];
  return std::isnan(sum) ? INFINITY : sum;
}

Tensor toFloats(const Tensor &integers) {
  Tensor floats(ElementType::F32, integers.getShape());
  size_t width = getByteWidth(integers.getType());
  bool isUnsigned = integers.getType() == ElementType::U8 ||
                    integers.getType() == ElementType::U16;
  for (auto [number, value] : llvm::enumerate(floats.getValues<float>())) {
    int64_t bits = 0;
    std::memcpy(&bits, &integers.getBytes()[number * width], width);
    value = isUnsigned ? bits : llvm::SignExtend64(bits, 8 * width);
  }
  return floats;
}

OutputPart findIntegerPart(ArrayRef<Sample> samples, size_t output) {
  std::vector<Tensor> runs;
  for (const Sample &sample : samples)
    runs.push_back(toFloats(sample.expected[output]));
  OutputPart whole =
      OutputRuns(llvm::make_pointer_range(runs), output).findParts().front();
  for (const Tensor &run : runs)
    whole.labels += run.size();
  return whole;
}

double measurePart(const OutputPart &part, const Tensor &expected,
                   const Tensor &found) {
  if (expected.getType() == ElementType::F32)
    return Power{part.variation, sumSquaredErrors(part, expected, found)}
        .getRelativeNoise();
  if (expected == found)
    return 0;
  // One label among a few is no evidence.
  constexpr int64_t minLabels = 32;
  return std::min(measurePart(part, toFloats(expected), toFloats(found)),
                  noiseOfWrongLabels * countMismatches(expected, found) /
                      std::max(part.labels, minLabels));
}

} // namespace

int64_t countMismatches(const Tensor &expected, const Tensor &found) {
  size_t width = getByteWidth(expected.getType());
  return llvm::count_if(llvm::seq(expected.size()), [&](int64_t number) {
    return expected.getBytes().slice(number * width, width) !=
           found.getBytes().slice(number * width, width);
  });
}

std::vector<OutputPart> findParts(ArrayRef<Sample> samples) {
  std::vector<OutputPart> parts;
  for (auto [output, tensor] : llvm::enumerate(samples.front().expected))
    if (tensor.getType() == ElementType::F32)
      llvm::append_range(
          parts, OutputRuns(llvm::map_range(samples,
                                            [&](const Sample &sample) {
                                              return &sample.expected[output];
                                            }),
                            output)
                     .findParts());
    else
      parts.push_back(findIntegerPart(samples, output));
  return parts;
}

std::vector<double> measureParts(ArrayRef<OutputPart> parts,
                                 ArrayRef<Tensor> expected,
                                 ArrayRef<Tensor> found) {
  std::vector<double> shares;
  for (const OutputPart &part : parts)
    shares.push_back(
        measurePart(part, expected[part.output], found[part.output]));
  return shares;
}

} // namespace qopt
