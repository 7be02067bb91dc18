// What the elementwise functions take and give.

#ifndef QOPT_IR_DIALECT_ELEMENTWISE_H
#define QOPT_IR_DIALECT_ELEMENTWISE_H

#include "qopt/Dialect/Qopt.h"

namespace qopt {

/// The element type that `function` gives for operands of these element types.
/// Null for `cast` and `encode`, which may give several.
mlir::Type inferElementType(Function function, mlir::ValueRange operands);

/// The range that the results of `function` never leave, if there is one.
std::optional<Range> getBounds(Function function);

/// Applies any function but a conversion or one of bits to floats, with 0 and 1
/// for booleans.
float applyToFloats(Function function, llvm::ArrayRef<float> operands);

} // namespace qopt

#endif // QOPT_IR_DIALECT_ELEMENTWISE_H
