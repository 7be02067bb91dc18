// The search for the largest magnitude, from which a dynamic scale follows.

#ifndef QOPT_COMPILE_EMIT_KERNELS_MAGNITUDE_H
#define QOPT_COMPILE_EMIT_KERNELS_MAGNITUDE_H

#include "Compile/Emit/Builder/Kernel.h"

namespace qopt::codegen {

/// Whether `tensor` comes from a map that only takes the `abs` of floats.
bool isMagnitude(Value tensor);

/// The larger of floats without a sign, or NaN if either is. Their bits are in
/// the order of their values, so this takes one integer instruction.
Value emitLargerMagnitude(Emitter &emitter, Value lhs, Value rhs);

/// If `op` finds the largest magnitude of whole samples or of long rows, gives
/// the search to a kernel that threads share, and leaves `op` to combine what
/// they find.
void splitMagnitudeSearch(KernelLibrary &library, ReduceOp op);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_MAGNITUDE_H
