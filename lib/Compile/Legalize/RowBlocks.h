// Loops that take ops through a few of their rows at a time, so that what lies
// between them is small.

#ifndef QOPT_COMPILE_LEGALIZE_ROWBLOCKS_H
#define QOPT_COMPILE_LEGALIZE_ROWBLOCKS_H

#include "Compile/Legalize/RowOps.h"
#include "IR/Dialect/GraphBuilder.h"

namespace qopt::codegen {

/// A number, or else a value that `graph` computes.
mlir::OpFoldResult reify(SizeReifier &reifier, GraphBuilder &graph,
                         const Extent &size);

/// Moves the ops into a loop over equal blocks of up to `mostRows`.
mlir::LogicalResult loopOverBlocks(const RowOps &rows, int64_t mostRows,
                                   SizeAnalysis &sizes, SizeReifier &reifier);

/// Turns each attention over many tokens into loops over its heads and over
/// blocks of its rows, so that no whole matrix of scores exists.
mlir::LogicalResult blockAttention(SizeAnalysis &sizes);

/// Takes a batch through its layers of large images one sample at a time, so
/// that their results stay in the cache.
mlir::LogicalResult loopOverSamples(SizeAnalysis &sizes);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_LEGALIZE_ROWBLOCKS_H
