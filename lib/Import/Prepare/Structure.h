// Brings a module's functions, globals and control flow to qopt's graphs.

#ifndef QOPT_IMPORT_PREPARE_STRUCTURE_H
#define QOPT_IMPORT_PREPARE_STRUCTURE_H

#include "qopt/Dialect/Qopt.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

/// Copies callees and constant globals to where they are used, and erases the
/// private ones that are then unused. A call of a function that has no body, or
/// several blocks, stays.
mlir::LogicalResult flattenModule(mlir::ModuleOp module);

/// Replaces the branches and loops of `scf`, TOSA and StableHLO with qopt's.
/// Their scalars become tensors. Says whether there were any.
bool convertControlFlow(mlir::func::FuncOp function);

/// Simplifies each loop by what follows from constants alone: the number of its
/// trips, the rows that it stacks, and the weights that each trip takes.
mlir::LogicalResult resolveCounters(mlir::func::FuncOp function);

} // namespace qopt

#endif // QOPT_IMPORT_PREPARE_STRUCTURE_H
