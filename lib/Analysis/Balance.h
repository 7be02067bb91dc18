// The op that evens out a layer's input channels is known by its name, which
// outlasts conversion.

#ifndef QOPT_ANALYSIS_BALANCE_H
#define QOPT_ANALYSIS_BALANCE_H

#include "Dialect/Annotations.h"

namespace qopt {

/// Follows the name of the layer.
inline constexpr llvm::StringLiteral balanceSuffix = "/balance";

inline bool isBalance(mlir::Operation *op) {
  return op && getKind(op) == "batch_norm" &&
         getSourceName(op).ends_with(balanceSuffix);
}

} // namespace qopt

#endif // QOPT_ANALYSIS_BALANCE_H
