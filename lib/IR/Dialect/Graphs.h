// A graph is the body of a function, of a branch or of a loop. None sees the
// values of another, so most of qopt works on one at a time.

#ifndef QOPT_IR_DIALECT_GRAPHS_H
#define QOPT_IR_DIALECT_GRAPHS_H

#include "qopt/Dialect/Qopt.h"

namespace qopt {

/// The graphs of a branch or a loop itself.
inline auto getGraphs(ControlFlowOpInterface op) {
  return llvm::map_range(
      op->getRegions(),
      [](mlir::Region &region) -> mlir::Block & { return region.front(); });
}

/// `graph` and all that are nested in it, each before those inside it.
llvm::SmallVector<mlir::Block *> collectGraphs(mlir::Block &graph);

/// The ops of those graphs, in the order in which they are printed.
llvm::SmallVector<mlir::Operation *> collectOps(mlir::Block &graph);

/// The branch or loop that `graph` belongs to, or null.
inline ControlFlowOpInterface getOwner(mlir::Block &graph) {
  return llvm::dyn_cast_or_null<ControlFlowOpInterface>(graph.getParentOp());
}

bool isScanned(ControlFlowOpInterface op, size_t input);

/// The type of what the op's graphs are given for an input.
mlir::Type getArgumentType(ControlFlowOpInterface op, size_t input);

/// The type of a result, as static as the op's graphs and trips show it to be.
mlir::RankedTensorType inferResultType(ControlFlowOpInterface op,
                                       size_t result);

/// Makes an input of each value from outside that the op's graphs use. The
/// ops inside them have captured theirs.
void captureOutsideValues(ControlFlowOpInterface op);

/// Captures outside values for an op whose graphs were just built, and gives
/// its results with their inferred types.
mlir::ResultRange finishControlFlow(ControlFlowOpInterface op);

} // namespace qopt

#endif // QOPT_IR_DIALECT_GRAPHS_H
