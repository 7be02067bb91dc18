// The kernel generators. Each takes an op in the form that `legalize` leaves,
// and returns the launch that computes its result.

#ifndef QOPT_COMPILE_EMIT_KERNELS_KERNELS_H
#define QOPT_COMPILE_EMIT_KERNELS_KERNELS_H

#include "Compile/Emit/Builder/Kernel.h"
#include "Compile/Emit/WeightCache.h"

namespace qopt::codegen {

Value generateContraction(KernelLibrary &library, WeightCache &cache,
                          ConvOp op);
Value generateContraction(KernelLibrary &library, WeightCache &cache,
                          MatMulOp op);

/// Null unless Winograd's algorithm is faster for `op`, and stays exact.
Value generateWinograd(KernelLibrary &library, WeightCache &cache, ConvOp op);

/// Whether `op` is on floats, many of which are zeros that it can skip. Looks
/// at the op that computes the input, so ask before that becomes a launch.
bool suitsSparseConv(ConvOp op, const Target &target);
Value generateSparseConv(KernelLibrary &library, WeightCache &cache, ConvOp op);

/// Whether each output channel of `op` reads one input channel of its own.
bool isDepthwise(ConvOp op);
Value generateDepthwise(KernelLibrary &library, ConvOp op);
/// The fast form, for codes in two dimensions. Null where it does not apply.
Value generateInterleavedDepthwise(KernelLibrary &library, ConvOp op);

Value generate(KernelLibrary &library, PoolOp op);
/// For a reduction that leaves the last axis alone.
Value generateColumnReduction(KernelLibrary &library, ReduceOp op);

Value generate(KernelLibrary &library, MapOp op);
Value generate(KernelLibrary &library, BroadcastOp op);
Value generate(KernelLibrary &library, TransposeOp op);
Value generate(KernelLibrary &library, SliceOp op);
Value generate(KernelLibrary &library, PadOp op);
Value generate(KernelLibrary &library, ConcatOp op);
Value generate(KernelLibrary &library, GatherOp op);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_KERNELS_H
