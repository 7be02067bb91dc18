// Brings values out of branches and loops, so that a function can return them.

#ifndef QOPT_INSPECT_COMPARE_EXPOSE_H
#define QOPT_INSPECT_COMPARE_EXPOSE_H

#include "mlir/IR/Block.h"

namespace qopt {

/// Replaces each of `values` that is nested in `graph` with one of `graph`
/// itself. That holds the elements of all the times that it was computed, with
/// its rank and, if that is static, its last size.
void expose(mlir::Block &graph, llvm::MutableArrayRef<mlir::Value> values);

} // namespace qopt

#endif // QOPT_INSPECT_COMPARE_EXPOSE_H
