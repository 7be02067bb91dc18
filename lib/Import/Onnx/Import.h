// Reads ONNX models. docs/reference/onnx.md lists what is supported.

#ifndef QOPT_IMPORT_ONNX_IMPORT_H
#define QOPT_IMPORT_ONNX_IMPORT_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace qopt {

/// The model as a function `@main` of qopt ops, or null after emitting errors.
/// The buffer's identifier is the model's path: external data lies beside it.
mlir::OwningOpRef<mlir::ModuleOp> importOnnx(llvm::MemoryBufferRef file,
                                             mlir::MLIRContext *context);

} // namespace qopt

#endif // QOPT_IMPORT_ONNX_IMPORT_H
