// The kernel generators. Each takes a legalized op, and returns the launch that
// computes its result.

#ifndef QOPT_COMPILE_EMIT_KERNELS_KERNELS_H
#define QOPT_COMPILE_EMIT_KERNELS_KERNELS_H

#include "Compile/Emit/Builder/Kernel.h"
#include "Compile/Forms/RowChain.h"
#include "Compile/Forms/TiledProblem.h"

namespace qopt::codegen {

/// One for each `KernelForm`.
Value generateDirect(KernelLibrary &library, mlir::Operation *op,
                     TileShape tile);
Value generateWinograd(KernelLibrary &library, ConvOp op, TileShape tile);
Value generateSparse(KernelLibrary &library, ConvOp op);
Value generateChannelwise(KernelLibrary &library, mlir::Operation *op,
                          TileShape tile);
Value generateInterleaved(KernelLibrary &library, ConvOp op, TileShape tile);
/// Launches the search, and leaves `op` to combine what that finds.
void splitMagnitudeSearch(KernelLibrary &library, ReduceOp op);

Value generate(KernelLibrary &library, const RowChain &chain);

Value generate(KernelLibrary &library, MapOp op);
Value generate(KernelLibrary &library, BroadcastOp op);
Value generate(KernelLibrary &library, TransposeOp op);
Value generate(KernelLibrary &library, SliceOp op);
Value generate(KernelLibrary &library, PadOp op);
Value generate(KernelLibrary &library, ConcatOp op);
Value generate(KernelLibrary &library, GatherOp op);
Value generate(KernelLibrary &library, IotaOp op);

Value generate(KernelLibrary &library, BlockMatMulOp op);
Value generate(KernelLibrary &library, BlockGatherOp op);
Value generate(KernelLibrary &library, AttentionOp op);
Value generate(KernelLibrary &library, AppendOp op);

Value generate(KernelLibrary &library, CumulativeOp op);
Value generate(KernelLibrary &library, ScatterOp op);
Value generate(KernelLibrary &library, TopKOp op);
Value generate(KernelLibrary &library, SuppressOp op);

Value generate(KernelLibrary &library, SnapOp op);
/// A copy, marked so that whoever runs it combines it with the other ranks'.
Value generate(KernelLibrary &library, AllReduceOp op);
/// These need static shapes.
Value generate(KernelLibrary &library, ConvWeightGradOp op);
Value generate(KernelLibrary &library, PoolGradOp op);
Value generate(KernelLibrary &library, GatherGradOp op);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_KERNELS_H
