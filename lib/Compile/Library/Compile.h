// What the command and the tests need besides the public `compileLibrary`.

#ifndef QOPT_COMPILE_LIBRARY_COMPILE_H
#define QOPT_COMPILE_LIBRARY_COMPILE_H

#include "Compile/Lower/Lower.h"
#include "qopt/Standalone.h"

namespace qopt {

struct LibraryOptions {
  std::string targets;
  /// Puts unmapped pages around each buffer of each kernel.
  bool guardsBuffers = false;
};

mlir::LogicalResult compileLibrary(mlir::ModuleOp module, llvm::StringRef path,
                                   const LibraryOptions &options);

/// Writes the kernels that a library for one target would hold, as text.
mlir::LogicalResult writeKernels(mlir::ModuleOp module, llvm::StringRef path,
                                 llvm::StringRef target,
                                 codegen::Listing listing);

} // namespace qopt

#endif // QOPT_COMPILE_LIBRARY_COMPILE_H
