// `compileLibrary`, with the options that only tests need.

#ifndef QOPT_COMPILE_LIBRARY_COMPILE_H
#define QOPT_COMPILE_LIBRARY_COMPILE_H

#include "qopt/Standalone.h"

namespace qopt {

struct LibraryOptions {
  std::string targets;
  /// Puts unmapped pages around each buffer of each kernel.
  bool guardsBuffers = false;
};

mlir::LogicalResult compileLibrary(mlir::ModuleOp module, llvm::StringRef path,
                                   const LibraryOptions &options);

} // namespace qopt

#endif // QOPT_COMPILE_LIBRARY_COMPILE_H
