// The one table of fusion patterns. Annotation reads it to know which values
// need no observer, and fusion reads it to know what to fuse.

#ifndef QOPT_IR_ANALYSIS_PATTERNTABLE_H
#define QOPT_IR_ANALYSIS_PATTERNTABLE_H

#include "mlir/IR/BuiltinOps.h"
#include "llvm/Support/Error.h"

namespace qopt {

struct PatternElement {
  /// Op kinds, names of activations, `activation` for any of them, or `bias`
  /// for an add of a constant.
  llvm::SmallVector<llvm::StringRef, 2> kinds;
  bool isOptional = false;
  /// The earlier elements whose results it reads. None if it starts a branch.
  llvm::SmallVector<size_t, 2> inputs;
};

struct FusionPattern {
  llvm::StringRef name;
  llvm::SmallVector<PatternElement> elements;
  bool isBuiltIn = false;
  /// If so, it keeps observers out and qopt does not fuse it.
  bool onlySkips = false;
};

using PatternTable = llvm::SmallVector<FusionPattern, 0>;

/// The result refers to the strings that it is given.
llvm::Expected<FusionPattern>
parsePattern(llvm::StringRef name, llvm::ArrayRef<llvm::StringRef> elements);

/// The built-in patterns, then those that were added to `module`.
mlir::FailureOr<PatternTable> getPatternTable(mlir::ModuleOp module);

/// Maps the other names that users know for a kind, such as `linear`, to it.
llvm::StringRef getCanonicalKind(llvm::StringRef kind);

} // namespace qopt

#endif // QOPT_IR_ANALYSIS_PATTERNTABLE_H
