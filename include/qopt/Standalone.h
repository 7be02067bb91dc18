// Compiles a model to a shared library that needs only libc and libm.
// docs/guides/library.md describes it.

#ifndef QOPT_STANDALONE_H
#define QOPT_STANDALONE_H

#include "mlir/IR/BuiltinOps.h"

namespace qopt {

/// Writes `path`, such as "libNAME.so", and "NAME.h" beside it. `targets` are
/// joined by commas; by default there is the one that the model was fused for,
/// or else this machine's. The module is left as it is.
mlir::LogicalResult compileLibrary(mlir::ModuleOp module, llvm::StringRef path,
                                   llvm::StringRef targets = "");

} // namespace qopt

#endif // QOPT_STANDALONE_H
