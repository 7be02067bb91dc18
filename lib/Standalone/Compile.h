// Compiles a model to a shared library that needs only libc and libm.

#ifndef QOPT_STANDALONE_COMPILE_H
#define QOPT_STANDALONE_COMPILE_H

#include "mlir/IR/BuiltinOps.h"

namespace qopt {

struct LibraryOptions {
  /// Names joined by commas. Empty for the target that the model was fused for,
  /// or else this machine's.
  std::string targets;
  /// For tests: puts unmapped pages around each buffer of each kernel.
  bool guardsBuffers = false;
};

/// Writes `path`, such as "libNAME.so", and "NAME.h" beside it.
mlir::LogicalResult compileLibrary(mlir::ModuleOp module, llvm::StringRef path,
                                   const LibraryOptions &options);

} // namespace qopt

#endif // QOPT_STANDALONE_COMPILE_H
