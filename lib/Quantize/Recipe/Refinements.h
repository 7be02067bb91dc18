// Which of the passes that follow calibration are to run.

#ifndef QOPT_QUANTIZE_RECIPE_REFINEMENTS_H
#define QOPT_QUANTIZE_RECIPE_REFINEMENTS_H

#include "mlir/IR/BuiltinOps.h"

#include <array>
#include <bitset>

namespace qopt {

/// In the order in which they run.
enum class Refinement : uint8_t {
  UnroundScores,
  ChooseRanges,
  ScaleChannels,
  Equalize,
  Smooth,
  BalanceChannels,
  FitWeightRanges,
  RoundWeights,
  CorrectBias
};

/// The spellings in a recipe, and in the module's `qopt.refine`.
inline constexpr std::array<llvm::StringRef, 9> refinementNames = {
    "unround_scores",    "choose_ranges", "scale_channels",
    "equalize",          "smooth",        "balance_channels",
    "fit_weight_ranges", "round_weights", "correct_bias"};

class Refinements {
public:
  /// The refinements that annotation recorded, or none.
  static mlir::FailureOr<Refinements> read(mlir::ModuleOp module);
  void record(mlir::ModuleOp module) const;

  bool has(Refinement which) const { return bits[llvm::to_underlying(which)]; }
  void set(Refinement which, bool runs) {
    bits[llvm::to_underlying(which)] = runs;
  }

  /// Whether any reads the extremes or the means of channels.
  bool needChannels() const {
    using enum Refinement;
    return has(ScaleChannels) || has(Equalize) || has(Smooth) ||
           has(BalanceChannels) || has(CorrectBias);
  }

private:
  std::bitset<refinementNames.size()> bits;
};

} // namespace qopt

#endif // QOPT_QUANTIZE_RECIPE_REFINEMENTS_H
