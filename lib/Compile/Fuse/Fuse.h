// Fusion, and the target that it records.

#ifndef QOPT_COMPILE_FUSE_FUSE_H
#define QOPT_COMPILE_FUSE_FUSE_H

#include "Base/Target/Target.h"

#include "mlir/IR/BuiltinOps.h"

namespace qopt {

/// Does the work of `--qopt-fuse`. An empty name asks for the recorded target,
/// or else for this machine's.
mlir::LogicalResult fuse(mlir::ModuleOp module, llvm::StringRef targetName);

/// The target that `module` was fused for, or null after an error.
const Target *getRecordedTarget(mlir::ModuleOp module);

} // namespace qopt

#endif // QOPT_COMPILE_FUSE_FUSE_H
