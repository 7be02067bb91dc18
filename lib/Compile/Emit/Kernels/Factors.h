// Kernels that bring a factor into the form that a contraction reads. Each
// launch stands before `user`.

#ifndef QOPT_COMPILE_EMIT_KERNELS_FACTORS_H
#define QOPT_COMPILE_EMIT_KERNELS_FACTORS_H

#include "Compile/Emit/Builder/Kernel.h"
#include "Compile/Forms/SplitLayout.h"

namespace qopt::codegen {

/// Each code of `input` less its zero point, as the two bytes of an i16.
Value generateWideningKernel(KernelLibrary &library, mlir::Operation *user,
                             Value input);

/// u16 codes with their top bits flipped, as i16.
Value generateFlippingKernel(KernelLibrary &library, mlir::Operation *user,
                             Value input);

Value generateSplittingKernel(KernelLibrary &library, mlir::Operation *user,
                              Value input, const SplitLayout &split,
                              bool flips);

/// Weights that are known only at run time, with the outputs last.
Value generateDepthMajor(KernelLibrary &library, ConvOp user);

/// Packs depth-major weights that are known only at run time.
Value generatePackingKernel(KernelLibrary &library, mlir::Operation *user,
                            const WeightLayout &layout, Value weights);

/// The weights' zero points for a tile, from the output `column` on.
Value loadZeroPoints(Kernel &kernel, const WeightLayout &layout,
                     const Index &column);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_FACTORS_H
