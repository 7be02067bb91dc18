// What is known of an epilogue's values before it runs. A check for a value
// that cannot occur need not be emitted.

#ifndef QOPT_COMPILE_EMIT_BUILDER_MAGNITUDES_H
#define QOPT_COMPILE_EMIT_BUILDER_MAGNITUDES_H

#include "mlir/IR/Value.h"

namespace qopt::codegen {

/// A bound on the magnitude of a scalar in an epilogue, but for roundings. It
/// is infinite unless the value is known to be finite.
double boundMagnitude(mlir::Value element);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_BUILDER_MAGNITUDES_H
