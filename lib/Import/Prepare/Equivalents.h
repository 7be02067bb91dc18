// The way in for the ops of other compilers' dialects.

#ifndef QOPT_IMPORT_PREPARE_EQUIVALENTS_H
#define QOPT_IMPORT_PREPARE_EQUIVALENTS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

/// Replaces each op whose model has a `buildEquivalent` with what that builds.
mlir::LogicalResult replaceWithEquivalents(mlir::func::FuncOp function);

} // namespace qopt

#endif // QOPT_IMPORT_PREPARE_EQUIVALENTS_H
