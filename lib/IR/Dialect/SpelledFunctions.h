// Functions that the dialect has no op for. Their textbook formulas cancel or
// round where it matters most, so every importer takes these spellings.

#ifndef QOPT_IR_DIALECT_SPELLEDFUNCTIONS_H
#define QOPT_IR_DIALECT_SPELLEDFUNCTIONS_H

#include "IR/Dialect/GraphBuilder.h"

namespace qopt {

/// Each takes a float tensor, or null, and is within a few units in the last
/// place wherever its result is a normal float.
mlir::Value spellLog1p(GraphBuilder &graph, mlir::Value x);
mlir::Value spellExpm1(GraphBuilder &graph, mlir::Value x);
mlir::Value spellErfc(GraphBuilder &graph, mlir::Value x);
mlir::Value spellSoftplus(GraphBuilder &graph, mlir::Value x);
/// Exact for the powers of 2.
mlir::Value spellLog2(GraphBuilder &graph, mlir::Value x);

} // namespace qopt

#endif // QOPT_IR_DIALECT_SPELLEDFUNCTIONS_H
