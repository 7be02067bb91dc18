// Rewrites of branches and loops.

#ifndef QOPT_IR_REWRITE_CONTROLFLOW_H
#define QOPT_IR_REWRITE_CONTROLFLOW_H

#include "qopt/Dialect/Qopt.h"

#include "mlir/IR/BuiltinOps.h"

namespace qopt {

/// Replaces a branch whose condition is constant with the graph that it takes,
/// and gives the first op that stands in its place. Null for any other op.
mlir::Operation *foldBranch(ControlFlowOpInterface op);

/// Hands the constants and the static sizes of the op's inputs on to its
/// graphs. A graph that they would make invalid keeps its symbolic sizes: it
/// may never run, and is refused only if it does.
mlir::LogicalResult refineGraphs(ControlFlowOpInterface op);

/// Replaces a loop without a flag, which makes `trips` trips and at least one,
/// with that many copies of its graph.
void unroll(LoopOp loop, int64_t trips);

/// Replaces each loop that makes from 1 to `maxTrips` trips, whatever the
/// inputs, with that many copies of its graph. The copies share its constants.
void unrollLoops(mlir::Block &graph, int64_t maxTrips);

/// The same for all the loops of a model that are not too long, for a use that
/// has no form for loops.
mlir::LogicalResult unrollLoops(mlir::ModuleOp module);

} // namespace qopt

#endif // QOPT_IR_REWRITE_CONTROLFLOW_H
