// Finds convolutions and matmuls among the ops that qopt has no model of.

#ifndef QOPT_INSPECT_EXPLAIN_CONTRACTIONS_H
#define QOPT_INSPECT_EXPLAIN_CONTRACTIONS_H

#include "mlir/IR/Operation.h"

namespace qopt {

/// The multiply-adds of `op`, if it is a convolution or a matmul of another
/// dialect. A symbolic dimension counts as 1, and so does an unknown depth.
std::optional<int64_t> countForeignMultiplyAdds(mlir::Operation *op);

} // namespace qopt

#endif // QOPT_INSPECT_EXPLAIN_CONTRACTIONS_H
