// The multiply-add at the heart of a contraction, for each kind of target.

#ifndef QOPT_COMPILE_EMIT_KERNELS_DOT_H
#define QOPT_COMPILE_EMIT_KERNELS_DOT_H

#include "Compile/Emit/Builder/Kernel.h"

namespace qopt::codegen {

/// Adds to each lane of `sum` the dot product of the same 32-bit lane of
/// `input` and `weights`: one float each, two i16, or four bytes.
Value emitDot(Emitter &emitter, const Target &target,
              std::optional<DotKind> kind, Value sum, Value input,
              Value weights);

/// The same for two signed factors and `DotKind::SaturatingPairs`. No byte of
/// `rhs` may be -128.
Value emitSignedDot(Emitter &emitter, const Target &target, Value sum,
                    Value lhs, Value rhs);

/// Adds the 2 x 2 products of the halves of `rows` and of `columns` to `sum`.
Value emitMatrixDot(Emitter &emitter, const Target &target, Value sum,
                    Value rows, Value columns);

/// Multiplies vectors of i32 as pairs of i16, and adds each pair's products.
Value emitPairProducts(Emitter &emitter, const Target &target, Value lhs,
                       Value rhs);

/// Multiplies unsigned bytes by signed ones, and adds each pair's products into
/// an i16, which must be able to hold them. For `DotKind::SaturatingPairs`.
Value emitBytePairProducts(Emitter &emitter, const Target &target, Value lhs,
                           Value rhs);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_DOT_H
