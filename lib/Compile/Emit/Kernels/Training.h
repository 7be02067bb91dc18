// The kernel generators that only training needs.

#ifndef QOPT_COMPILE_EMIT_KERNELS_TRAINING_H
#define QOPT_COMPILE_EMIT_KERNELS_TRAINING_H

#include "Compile/Emit/Builder/Kernel.h"

namespace qopt::codegen {

Value generate(KernelLibrary &library, SnapOp op);
/// A copy, marked so that whoever runs it combines it with the other ranks'.
Value generate(KernelLibrary &library, AllReduceOp op);
Value generate(KernelLibrary &library, ConvWeightGradOp op);
Value generate(KernelLibrary &library, PoolGradOp op);
Value generate(KernelLibrary &library, GatherGradOp op);

/// Whether `op` is depthwise, on floats, with weights that are no constant.
bool isVariableDepthwise(ConvOp op);
Value generateVariableDepthwise(KernelLibrary &library, ConvOp op);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_TRAINING_H
