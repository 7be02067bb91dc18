// `compileLibrary`, with the options that only tests need.

#ifndef QOPT_STANDALONE_COMPILE_H
#define QOPT_STANDALONE_COMPILE_H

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

#endif // QOPT_STANDALONE_COMPILE_H
