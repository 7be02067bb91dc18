// Preparation, for the passes that need its form whatever came before them.

#ifndef QOPT_IMPORT_PREPARE_PREPARE_H
#define QOPT_IMPORT_PREPARE_PREPARE_H

#include "mlir/IR/BuiltinOps.h"

namespace qopt {

/// Does the rewrites of `--qopt-prepare`. Source names end up in locations,
/// and only the pass carries written specs and flags along.
mlir::LogicalResult prepare(mlir::ModuleOp module);

/// Names each quantizable op that has no source name after its kind: `conv_3`.
void nameAnonymousOps(mlir::ModuleOp module);

} // namespace qopt

#endif // QOPT_IMPORT_PREPARE_PREPARE_H
