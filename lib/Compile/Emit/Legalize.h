// Leaves only ops that have a kernel generator. No result changes.

#ifndef QOPT_COMPILE_EMIT_LEGALIZE_H
#define QOPT_COMPILE_EMIT_LEGALIZE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt::codegen {

/// Spells softmax, layer norm and conversions with a scale for each channel as
/// simpler ops, moves biases into epilogues, and merges elementwise ops into
/// maps.
void expandAndMerge(mlir::func::FuncOp function);

/// Does `expandAndMerge` for static shapes. It also folds all that is constant,
/// moves maps into the epilogues of convolutions and matmuls, and pads the
/// input of a convolution where that makes its rows contiguous.
void legalize(mlir::func::FuncOp function);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_LEGALIZE_H
