// Reads ONNX models. docs/reference/onnx.md lists what is supported.

#ifndef QOPT_IMPORT_ONNX_IMPORT_H
#define QOPT_IMPORT_ONNX_IMPORT_H

#include "qopt/Support/Tensor.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace qopt {

/// The named values at which to cut a graph. An empty list keeps the model's
/// own.
struct GraphCut {
  llvm::ArrayRef<std::string> inputs;
  llvm::ArrayRef<std::string> outputs;
  /// The function of an MLIR module, unless it is the usual one.
  std::string entry;
};

/// Gives the sizes that the user pinned for an input, or none.
using PinnedShapes =
    llvm::function_ref<std::optional<Shape>(llvm::StringRef input)>;

/// The model as a function `@main` of qopt ops, or null after emitting errors.
/// The buffer's identifier is the model's path: external data lies beside it.
mlir::OwningOpRef<mlir::ModuleOp> importOnnx(llvm::MemoryBufferRef file,
                                             mlir::MLIRContext *context,
                                             const GraphCut &cut = {},
                                             PinnedShapes pinned = nullptr);

} // namespace qopt

#endif // QOPT_IMPORT_ONNX_IMPORT_H
