// Models on disk.

#ifndef QOPT_PIPELINES_MODELFILE_H
#define QOPT_PIPELINES_MODELFILE_H

#include "Support/Tensor.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace qopt {

/// Reads ONNX, or MLIR as text or bytecode; "-" is standard input. Null after
/// an error.
mlir::OwningOpRef<mlir::ModuleOp> readModel(llvm::StringRef path,
                                            mlir::MLIRContext *context);

/// Fixes an input's symbolic dimensions, from text such as "ids=1x128".
mlir::LogicalResult pinShape(mlir::ModuleOp module, llvm::StringRef assignment);
llvm::Error pinShape(llvm::MutableArrayRef<Port> inputs,
                     llvm::StringRef assignment);

/// Writes bytecode if the path ends in `.mlirbc`, and else text. Locations are
/// first cut down to source names, so that no path ends up in the file.
mlir::LogicalResult writeModel(mlir::ModuleOp module, llvm::StringRef path);

} // namespace qopt

#endif // QOPT_PIPELINES_MODELFILE_H
