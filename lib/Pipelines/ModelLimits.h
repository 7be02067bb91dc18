// Holds MLIR from a file to the bounds of Base/Support/Limits.h.

#ifndef QOPT_PIPELINES_MODELLIMITS_H
#define QOPT_PIPELINES_MODELLIMITS_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace qopt {

/// Parses text or bytecode, and does not verify it. Fails if it nests too
/// deeply; the module is null if the parser emitted errors.
llvm::Expected<mlir::OwningOpRef<mlir::ModuleOp>>
parseShallowModule(llvm::MemoryBufferRef file, mlir::MLIRContext *context);

/// Reports the first tensor that has too many axes or elements, or constant
/// that would unpack to too many bytes.
mlir::LogicalResult checkSizes(mlir::ModuleOp module);

} // namespace qopt

#endif // QOPT_PIPELINES_MODELLIMITS_H
