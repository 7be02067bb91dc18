// Leaves only ops that have a kernel. No result changes.

#ifndef QOPT_COMPILE_LEGALIZE_LEGALIZE_H
#define QOPT_COMPILE_LEGALIZE_LEGALIZE_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt::codegen {

/// Whether `op` is one that has no kernel, and needs one.
bool isForeign(mlir::Operation *op);

/// For messages: "'npu.lut' at 'act'".
std::string describeForeign(mlir::Operation *op);

/// Fails, naming each op that neither the kernels nor the interpreter can run.
mlir::LogicalResult checkSupported(mlir::func::FuncOp function);

/// Spells decomposable ops, and conversions with a scale for each channel, as
/// simpler ops. Moves biases into epilogues.
void expand(mlir::func::FuncOp function);

/// Makes a `qopt.attention` of each float attention over a cache or an input,
/// and of any in a model with block-wise weights.
mlir::LogicalResult formAttention(mlir::func::FuncOp function);

/// Has each state that grows by a concat grow in place, where it can.
void formAppends(mlir::func::FuncOp function);

/// Does the work of `--qopt-legalize`.
mlir::LogicalResult legalize(mlir::func::FuncOp function);

/// Fails at the first op that `legalize` would not have left.
mlir::LogicalResult checkLegalized(mlir::func::FuncOp function);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_LEGALIZE_LEGALIZE_H
