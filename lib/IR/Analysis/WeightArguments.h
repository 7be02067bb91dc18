// A compiler may pass a layer its weights as arguments.

#ifndef QOPT_IR_ANALYSIS_WEIGHTARGUMENTS_H
#define QOPT_IR_ANALYSIS_WEIGHTARGUMENTS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

/// Sets `qopt.weight` on each argument without it that layers of another
/// dialect read only as their weight. ONNX has initializers for weights, so a
/// layer of qopt's own does not count.
void markWeightArguments(mlir::func::FuncOp function);

/// Whether `value` is an argument with `qopt.weight`, in any layout.
bool isWeightArgument(mlir::Value value);

} // namespace qopt

#endif // QOPT_IR_ANALYSIS_WEIGHTARGUMENTS_H
