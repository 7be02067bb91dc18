// Judges a quantized model by what the float model gave on the same runs.

#ifndef QOPT_REPAIR_CHECK_H
#define QOPT_REPAIR_CHECK_H

#include "Inspect/Compare/Divergence.h"
#include "Inspect/Compare/Variation.h"
#include "qopt/Execution.h"

namespace qopt {

/// In decibels: the least SQNR of an output.
inline constexpr double floorSqnr = 24;

struct OutputVerdict {
  /// The least SQNR against what varies. A sound model's outputs often have
  /// some constant part, and of class scores only the peaks matter.
  double getVaryingFloor() const { return hasPeaks ? 10 : 20; }
  bool isSound() const {
    return sqnr.value_or(INFINITY) >= floorSqnr &&
           varyingSqnr >= getVaryingFloor();
  }

  std::string name;
  /// Set only for a float output.
  std::optional<double> sqnr;
  /// If the output is not float, the share of it that equals the float model's.
  double agreement = 1;
  /// The SQNR against what varies, in the part where that is lowest.
  double varyingSqnr = INFINITY;
  /// Where `varyingSqnr` is, as in "indices 0-3 of axis 1"; empty for all.
  std::string part;
  bool hasPeaks = false;
  /// Whether the output is finite wherever the float model's is.
  bool isFinite = true;
  /// Set only for logits.
  std::optional<Divergence> divergence;
};

struct Verdict {
  bool isSound() const;
  /// The lowest figure of either kind.
  double getLowestSqnr() const;
  /// The one figure that a repair is to bring to `floorSqnr`.
  double getGrade() const;

  int64_t runs = 0;
  std::vector<OutputVerdict> outputs;
};

class Checker {
public:
  /// Takes as many of the first `samples` as a fixed amount of work allows.
  /// The verdict leaves out the outputs whose numbers are `unjudged`.
  Checker(std::vector<Sample> samples, ExecutableOptions engine,
          llvm::ArrayRef<size_t> unjudged = {})
      : samples(std::move(samples)), engineOptions(std::move(engine)),
        unjudged(unjudged) {}

  mlir::FailureOr<Verdict> check(mlir::ModuleOp quantized);

  /// The first check settles the samples and the parts.
  llvm::ArrayRef<Sample> getSamples() const { return samples; }
  llvm::ArrayRef<OutputPart> getParts() const { return parts; }

private:
  std::vector<Sample> samples;
  ExecutableOptions engineOptions;
  llvm::SmallVector<size_t> unjudged;
  std::vector<OutputPart> parts;
};

} // namespace qopt

#endif // QOPT_REPAIR_CHECK_H
