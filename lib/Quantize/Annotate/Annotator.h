// Decides which sites get a spec. docs/reference/patterns.md gives the rules in
// words.

#ifndef QOPT_QUANTIZE_ANNOTATE_ANNOTATOR_H
#define QOPT_QUANTIZE_ANNOTATE_ANNOTATOR_H

#include "IR/Analysis/PatternMatcher.h"
#include "IR/Analysis/PatternTable.h"
#include "Quantize/Recipe/Recipe.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

/// What became of the patterns, over all functions.
struct PatternLog {
  llvm::DenseSet<llvm::StringRef> used;
  llvm::StringMap<Miss> misses;
};

/// Whether `op` has a spec on its result or on an operand.
bool hasWrittenSpec(mlir::Operation *op);

/// Adds the names of the patterns that matched to `usedPatterns`.
mlir::LogicalResult annotateFunction(mlir::func::FuncOp function,
                                     const Recipe &recipe,
                                     const PatternTable &table,
                                     PatternLog &log);

} // namespace qopt

#endif // QOPT_QUANTIZE_ANNOTATE_ANNOTATOR_H
