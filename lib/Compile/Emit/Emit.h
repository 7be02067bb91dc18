// Writes a kernel for each op, as `scf` and `vector` ops.

#ifndef QOPT_COMPILE_EMIT_EMIT_H
#define QOPT_COMPILE_EMIT_EMIT_H

#include "Compile/Emit/Builder/Kernel.h"

namespace qopt::codegen {

/// Does the work of `--qopt-emit-kernels`.
mlir::LogicalResult emitKernels(Unit &unit, KernelModule &kernels);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_EMIT_H
