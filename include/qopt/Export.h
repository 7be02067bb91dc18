// Writes ONNX models. docs/guides/export.md describes the form of the file.

#ifndef QOPT_EXPORT_H
#define QOPT_EXPORT_H

#include "mlir/IR/BuiltinOps.h"

namespace qopt {

/// Writes a float or Q/DQ model to `path`, whole or not at all. The module is
/// left as it is.
mlir::LogicalResult exportOnnx(mlir::ModuleOp module, llvm::StringRef path);

} // namespace qopt

#endif // QOPT_EXPORT_H
