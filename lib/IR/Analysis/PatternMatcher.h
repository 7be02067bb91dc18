// Finds the places where the table's patterns apply.

#ifndef QOPT_IR_ANALYSIS_PATTERNMATCHER_H
#define QOPT_IR_ANALYSIS_PATTERNMATCHER_H

#include "IR/Analysis/Dataflow.h"
#include "IR/Analysis/PatternTable.h"

namespace qopt {

/// Ops with no rounding between them. Only the last one's result is used
/// outside.
struct Match {
  llvm::StringRef pattern;
  /// With producers first.
  llvm::SmallVector<mlir::Operation *> ops;

  mlir::Operation *getAnchor() const { return ops.front(); }
  mlir::Value getResult() const { return ops.back()->getResult(0); }
  /// The data operands that come from outside the match.
  llvm::SmallVector<mlir::OpOperand *> getInputs() const;
};

/// How far an added pattern came, where it came furthest.
struct Miss {
  size_t steps = 0;
  /// Empty if no op could start it.
  std::string reason;
};

/// The longest matches that do not overlap, whatever the order of the ops.
/// `isEligible` may keep an op out of every match, and `mustBeVisible` a value
/// out of the inside of one.
llvm::SmallVector<Match, 0>
findMatches(mlir::Block &block, const PatternTable &table,
            const ConstantValues &constants,
            llvm::function_ref<bool(mlir::Operation *)> isEligible = nullptr,
            llvm::function_ref<bool(mlir::Value)> mustBeVisible = nullptr,
            llvm::StringMap<Miss> *misses = nullptr);

/// Parts of `match` that each have one op that is not elementwise at most, as
/// their first. Those that read others come first.
llvm::SmallVector<Match, 0> splitIntoKernels(const Match &match);

} // namespace qopt

#endif // QOPT_IR_ANALYSIS_PATTERNMATCHER_H
