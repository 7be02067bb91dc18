// The op that evens out a layer's input channels is known by its name, which
// outlasts conversion.

#ifndef QOPT_IR_ANALYSIS_BALANCE_H
#define QOPT_IR_ANALYSIS_BALANCE_H

#include "IR/Dialect/Annotations.h"

namespace qopt {

/// Follows the name of the layer.
inline constexpr llvm::StringLiteral balanceSuffix = "/balance";

inline bool isBalance(mlir::Operation *op) {
  return op && getKind(op) == "batch_norm" &&
         getSourceName(op).ends_with(balanceSuffix);
}

} // namespace qopt

#endif // QOPT_IR_ANALYSIS_BALANCE_H
