// The part of a model that a command is to work on.

#ifndef QOPT_PIPELINES_MODELPART_H
#define QOPT_PIPELINES_MODELPART_H

#include "Import/Onnx/Import.h"

namespace qopt {

/// As `readModel`, and then cut, and with each of `shapes` pinned.
mlir::OwningOpRef<mlir::ModuleOp>
readModelPart(llvm::StringRef path, mlir::MLIRContext *context,
              const GraphCut &cut, llvm::ArrayRef<std::string> shapes);

/// Cuts the entry function at the results of the ops that have these source
/// names, or at its own inputs and outputs.
mlir::LogicalResult cutFunction(mlir::ModuleOp module, const GraphCut &cut);

} // namespace qopt

#endif // QOPT_PIPELINES_MODELPART_H
