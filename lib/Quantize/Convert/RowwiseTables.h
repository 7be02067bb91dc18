// Stores the tables that gathers read in the codec library's row-wise formats.

#ifndef QOPT_QUANTIZE_CONVERT_ROWWISETABLES_H
#define QOPT_QUANTIZE_CONVERT_ROWWISETABLES_H

#include "mlir/IR/BuiltinOps.h"

namespace qopt {

/// Makes each gather that has `qopt.rowwise` read codes, scales and biases, and
/// decode only the rows that it picks.
mlir::LogicalResult convertRowwiseTables(mlir::ModuleOp module);

} // namespace qopt

#endif // QOPT_QUANTIZE_CONVERT_ROWWISETABLES_H
