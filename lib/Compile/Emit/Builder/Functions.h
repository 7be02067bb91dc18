// The elementwise functions, as `arith` and `math` ops on scalars or vectors.

#ifndef QOPT_COMPILE_EMIT_BUILDER_FUNCTIONS_H
#define QOPT_COMPILE_EMIT_BUILDER_FUNCTIONS_H

#include "Compile/Emit/Builder/Emitter.h"
#include "qopt/Dialect/Qopt.h"

namespace qopt::codegen {

/// `operands` stand for those of `op`, in signless types.
Value emitElementwise(Emitter &emitter, ElementwiseOp op,
                      llvm::ArrayRef<Value> operands);

/// Any function but a conversion or `select`, on operands of `type`.
Value emitFunction(Emitter &emitter, Function function, ElementType type,
                   llvm::ArrayRef<Value> operands);

/// Takes one element into a sum, a mean, a maximum or a minimum of `type`.
Value emitCombine(Emitter &emitter, Combiner combiner, ElementType type,
                  Value accumulator, Value element);

/// The one element that `emitCombine` ignores.
Tensor getIdentity(Combiner combiner, ElementType type);

/// Fills `type`, a scalar or a vector, with the first element of `tensor`.
Value emitSplat(Emitter &emitter, mlir::Type type, const Tensor &tensor);

/// Converts integers of `type` to i32, with their sign if they have one.
Value emitWiden(Emitter &emitter, Value integers, ElementType type);

/// Flips the top bit of each code, which changes its signedness.
Value emitFlip(Emitter &emitter, Value codes);

/// Converts bytes of `type` to i16.
Value emitWidenToHalves(Emitter &emitter, Value bytes, ElementType type);

/// Doubles hold long sums exactly, and convert to floats faster than i64 does.
Value emitToDoubles(Emitter &emitter, Value integers);

/// Rounds an exact sum, of signed integers or of doubles, to a float.
Value emitRoundedSum(Emitter &emitter, Value sum);

/// Makes each NaN the canonical one. Leaves integers alone.
Value emitCanonical(Emitter &emitter, Value value);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_BUILDER_FUNCTIONS_H
