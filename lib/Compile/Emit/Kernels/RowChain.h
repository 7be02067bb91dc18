// Reductions along the last axis, in one kernel with the maps around them. A
// softmax or a layer norm then reads each row from memory once.

#ifndef QOPT_COMPILE_EMIT_KERNELS_ROWCHAIN_H
#define QOPT_COMPILE_EMIT_KERNELS_ROWCHAIN_H

#include "Compile/Emit/Builder/Kernel.h"

namespace qopt::codegen {

/// Maps and reductions over the same rows, in order. Only the last has users
/// outside the chain.
using RowChain = llvm::SmallVector<mlir::Operation *>;

/// The longest chain that ends in `last`. Empty if it would hold no reduction
/// along the last axis.
RowChain findRowChain(mlir::Operation *last);

Value generate(KernelLibrary &library, const RowChain &chain);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_ROWCHAIN_H
