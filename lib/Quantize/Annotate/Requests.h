// What a recipe asks of each op, as the questions that annotation has.

#ifndef QOPT_QUANTIZE_ANNOTATE_REQUESTS_H
#define QOPT_QUANTIZE_ANNOTATE_REQUESTS_H

#include "IR/Analysis/PatternMatcher.h"
#include "Quantize/Recipe/Recipe.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

class Requests {
public:
  Requests(mlir::func::FuncOp function, const Recipe &recipe);

  /// Writes what the rules say of `op` as attributes on it.
  void markOp(mlir::Operation *op) const;
  /// Turns implicit sharing off on `op` if `settings` say so.
  static void markSharing(mlir::Operation *op, const OpSettings &settings);

  /// Whether all of the op's activations are to have dynamic scales.
  bool isAllDynamic(mlir::Operation *op) const;
  /// As `PrecisionChoices` has them.
  std::optional<std::string> findDynamicChoice(mlir::OpOperand &factor) const;
  bool roundsForItself(mlir::Operation *op) const;

  /// Whether the rules say that the op is quantized, or how.
  bool statesInteger(mlir::Operation *op) const;
  /// Whether the rules say how the match's result is rounded.
  bool statesResult(const Match &match) const;
  bool wantsFloatResult(const Match &match) const;

  /// Why no calibrated range of `value` can be trusted, if none can.
  std::optional<std::string> findDoubt(mlir::Value value) const;

private:
  const Recipe &recipe;
  llvm::DenseSet<mlir::Operation *> sizeSources;
  /// The values that rest on an untrusted input, with that input.
  llvm::DenseMap<mlir::Value, mlir::Value> untrusted;
};

} // namespace qopt

#endif // QOPT_QUANTIZE_ANNOTATE_REQUESTS_H
