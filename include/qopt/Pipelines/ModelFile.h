// Models on disk.

#ifndef QOPT_PIPELINES_MODELFILE_H
#define QOPT_PIPELINES_MODELFILE_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace qopt {

/// Reads ONNX, or MLIR as text or bytecode; "-" is standard input. Null after
/// an error.
mlir::OwningOpRef<mlir::ModuleOp> readModel(llvm::StringRef path,
                                            mlir::MLIRContext *context);

/// Writes bytecode if the path ends in `.mlirbc`, and else text. Locations are
/// first cut down to source names, so that no path ends up in the file.
mlir::LogicalResult writeModel(mlir::ModuleOp module, llvm::StringRef path);

} // namespace qopt

#endif // QOPT_PIPELINES_MODELFILE_H
