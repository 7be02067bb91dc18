// All that qopt is told about the tiny dialect.

#ifndef TINY_MODELS_H
#define TINY_MODELS_H

#include "mlir/IR/DialectRegistry.h"

namespace tiny {

/// Attaches `qopt::QuantizableOpInterface` to the dialect's ops.
void registerQuantizationModels(mlir::DialectRegistry &registry);

} // namespace tiny

#endif // TINY_MODELS_H
