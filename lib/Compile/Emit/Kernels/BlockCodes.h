// Conversions between floats and blocks of codes, on vectors.

#ifndef QOPT_COMPILE_EMIT_KERNELS_BLOCKCODES_H
#define QOPT_COMPILE_EMIT_KERNELS_BLOCKCODES_H

#include "Compile/Emit/Builder/Kernel.h"
#include "Compile/Emit/Builder/Real.h"
#include "Compile/Forms/BlockLayout.h"

namespace qopt::codegen {

/// `rotateBlocks`, for a vector that is one block.
Real emitRotation(Real block);

struct RoundedBlock {
  /// Of i32.
  Value codes;
  /// A vector of one float.
  Value scale;
};
/// `roundActivations`. The codes mean nothing if the scale is NaN.
RoundedBlock emitRounding(Real block);

/// Null if the weights have no gains.
std::optional<Pointer> addGains(Kernel &kernel, BlocksAttr weights);

/// These load from a record, for `width` rows of its panel from `lane` on.
Real loadBlockScales(Kernel &kernel, const BlockLayout &layout,
                     const Pointer &record, const Index &lane, int64_t width);
/// Of i32.
Value loadBlockZeroPoints(Kernel &kernel, const BlockLayout &layout,
                          const Pointer &record, const Index &lane,
                          int64_t width);

/// The floats that codes of i32 stand for.
Real emitDecoding(Real scales, Value zeroPoints, Value codes);

/// After a block's codes, a row of activations holds two words.
inline constexpr int64_t scaleWord = 0, sumWord = 1, activationWords = 2;

/// A launch that rounds the input of `op`. `sumWord` is the sum of a block's
/// codes, times `sumFactor`.
Value generateBlockRounding(KernelLibrary &library, BlockMatMulOp op,
                            int64_t sumFactor);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_BLOCKCODES_H
