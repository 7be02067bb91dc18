// Reductions along the last axis, in one kernel with the maps around them. A
// softmax or a layer norm then reads each row from memory once.

#ifndef QOPT_COMPILE_FORMS_ROWCHAIN_H
#define QOPT_COMPILE_FORMS_ROWCHAIN_H

#include "Compile/Forms/Pieces.h"
#include "Compile/Forms/Unit.h"

namespace qopt::codegen {

/// Maps and reductions over the same rows, in order. Their users outside the
/// chain all come after the last.
using RowChain = llvm::SmallVector<mlir::Operation *>;

bool reducesRows(mlir::Operation *op);

/// The shape that a member of a chain walks over.
Extents getDomain(const Unit &unit, mlir::Operation *op);

/// The longest chain that ends in `last`, of ops that `mayJoin`. Empty if it
/// would hold no reduction along the last axis.
RowChain findRowChain(const Unit &unit, mlir::Operation *last,
                      llvm::function_ref<bool(mlir::Operation *)> mayJoin);

/// Whether `tensor` comes from a map that only takes the `abs` of floats.
bool isMagnitude(mlir::Value tensor);

/// If `op` finds the largest magnitude of whole samples or of long rows, the
/// parts of them that threads can search apart. `op` then combines the parts.
std::optional<Pieces> cutMagnitudeSearch(const Unit &unit, ReduceOp op);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_FORMS_ROWCHAIN_H
