// The interface through which the quantization passes see an op.

#ifndef QOPT_INTERFACES_QUANTIZABLE_H
#define QOPT_INTERFACES_QUANTIZABLE_H

#include "qopt/Numerics/Quantize.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/OpDefinition.h"

namespace qopt {

enum class Role {
  /// Sums products, as a convolution does. Quantized whenever it can be.
  Contraction,
  /// Maps elements, with broadcasting. May join the epilogue of another op.
  Elementwise,
  /// Moves or selects elements, so it runs on codes and keeps their scale.
  Movement,
  /// Sums or averages elements: it reads codes, and needs a new scale.
  Average,
  /// Runs in float, and needs more precision than 8 bits from its input.
  Precise,
  /// Runs in float.
  Float,
};

struct WeightOperand {
  unsigned number = 0;
  int64_t channelAxis = 0;
};

} // namespace qopt

#include "qopt/Interfaces/Quantizable.h.inc"

#endif // QOPT_INTERFACES_QUANTIZABLE_H
