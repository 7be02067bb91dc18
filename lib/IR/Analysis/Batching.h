// Whether a batch may be cut into its rows.

#ifndef QOPT_IR_ANALYSIS_BATCHING_H
#define QOPT_IR_ANALYSIS_BATCHING_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

/// Whether axis 0 of every input is a symbolic batch whose rows never meet, so
/// that running them one by one and concatenating gives the same outputs.
/// Answers no when in doubt.
bool hasIndependentRows(mlir::func::FuncOp function);

} // namespace qopt

#endif // QOPT_IR_ANALYSIS_BATCHING_H
