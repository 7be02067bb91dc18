// How far a quantized model's outputs are from those of the float model.

#ifndef QOPT_INSPECT_COMPARE_SCORE_H
#define QOPT_INSPECT_COMPARE_SCORE_H

#include "qopt/Support/Tensor.h"

#include <cmath>
#include <optional>

namespace qopt {

/// One run of the float model.
struct Sample {
  size_t countBytes() const;

  std::vector<Tensor> inputs;
  std::vector<Tensor> expected;
  /// One for each row of class scores, or none.
  std::vector<int64_t> labels;
  /// The squared error of the quantized model that was last scored on it.
  double noise = 0;
};

/// Whether a float model's value stands for a mask: it is not finite, or nearly
/// so.
inline bool isMask(float value) { return !(std::abs(value) < 1e30F); }

/// Crops each output, or pads it with zeros, to the shape of the float model's.
/// Their sizes differ only if they depend on data.
void conformShapes(llvm::MutableArrayRef<Tensor> found,
                   llvm::ArrayRef<Tensor> expected);

/// Sums of squares.
struct Power {
  /// Leaves out masks.
  static Power measure(const Tensor &expected, const Tensor &found);

  void operator+=(Power other) {
    signal += other.signal;
    noise += other.noise;
  }
  double getRelativeNoise() const { return noise == 0 ? 0 : noise / signal; }

  double signal = 0;
  double noise = 0;
};

/// The SQNR in decibels; infinite for no noise.
double toSqnr(double relativeNoise);

/// The first float output, as rows along its last axis that is longer than 1.
struct ClassScores {
  /// Has no rows if there is no such axis, other than a batch.
  explicit ClassScores(llvm::ArrayRef<Tensor> outputs);

  int64_t getRows() const { return classes ? std::ssize(values) / classes : 0; }
  int64_t getBest(int64_t row) const;

  llvm::ArrayRef<float> values;
  int64_t classes = 0;
};

class Score {
public:
  /// `found` has the types and shapes of `sample.expected`.
  void add(Sample &sample, llvm::ArrayRef<Tensor> found);

  int64_t getRuns() const { return runs; }
  int64_t getLabelled() const { return labelled; }

  double getSqnr(size_t output) const;
  /// The SQNR of the worst output.
  double getSqnr() const;

  /// Agreement and accuracies are shares, from 0 to 1.
  std::optional<double> getAgreement() const;
  double getFloatAccuracy() const { return toShare(floatCorrect); }
  double getAccuracy() const { return toShare(floatCorrect + won - lost); }
  double getDifference() const { return toShare(won - lost); }
  /// A 95% interval for `getDifference()`.
  std::pair<double, double> getInterval() const;

private:
  double toShare(int64_t count) const {
    return static_cast<double>(count) / labelled;
  }

  std::vector<Power> outputs;
  int64_t runs = 0, rows = 0, agreeing = 0;
  /// `won` and `lost` count the rows that only one of the models gets right.
  int64_t labelled = 0, floatCorrect = 0, won = 0, lost = 0;
};

} // namespace qopt

#endif // QOPT_INSPECT_COMPARE_SCORE_H
