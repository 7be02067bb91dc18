// Floats that are held as integers times a scale, and arithmetic on them. A sum
// stays in 32 bits until the model rounds it, so nothing is rounded twice.

#ifndef QOPT_EXPORT_TOSA_FIXEDPOINT_H
#define QOPT_EXPORT_TOSA_FIXEDPOINT_H

#include "Export/Tosa/TosaBuilder.h"

#include <cmath>

namespace qopt::tosa_export {

/// How a tensor of signed codes stands for floats.
struct Coding {
  /// Unsigned codes move down by half their range.
  static Coding of(const Quantization &quantization, int64_t channel = 0);

  int64_t encode(double value) const;
  double getBound() const {
    return scale * std::max(high - zeroPoint, zeroPoint - low);
  }

  unsigned bits = 32;
  double scale = 1;
  int64_t zeroPoint = 0;
  int64_t low = INT32_MIN;
  int64_t high = INT32_MAX;
};

struct Fixed {
  static Fixed of(Value codes, const Coding &coding);
  static Fixed of(Value sums, double scale, double bound);
  static Fixed of(Tensor constant);

  /// Whether its one part holds it as it is, with one scale.
  bool isPlain() const {
    return parts.size() == 1 && scales.size() == 1 && getBits(parts[0]) <= 32 &&
           getShape(parts[0]) == llvm::ArrayRef(shape) && std::isinf(low) &&
           std::isinf(high);
  }
  bool isNarrow() const { return isPlain() && getBits(parts[0]) <= 16; }
  Coding getCoding() const;

  /// They are joined along the last axis, and then reshaped. An NPU wants its
  /// rescale right after a convolution, so that waits.
  llvm::SmallVector<Value, 1> parts;
  Shape shape;
  /// One, or one for each index of the last axis.
  llvm::SmallVector<double, 1> scales;
  int64_t zeroPoint = 0;
  /// No value has a larger magnitude.
  double bound = 0;
  /// A clamp that is still to be applied.
  double low = -INFINITY;
  double high = INFINITY;
  /// In place of the parts.
  std::optional<Tensor> constant;
};

/// The finest scale in which 32 bits hold magnitudes up to `bound`, with the
/// room that `tosa.rescale` needs.
Coding fit32Bits(double bound);

Value encode(TosaBuilder &b, const Fixed &x, const Coding &coding);

/// As 32-bit integers without a zero point, in its own scale if it has just
/// one.
Fixed widen(TosaBuilder &b, const Fixed &x);

/// A constant in 16 bits. Anything else stays as it is.
Fixed narrow(TosaBuilder &b, const Fixed &x);

Fixed add(TosaBuilder &b, const Fixed &x, const Fixed &y,
          bool subtracts = false);

/// `factors` are one, or one for each index of the last axis.
Fixed scale(TosaBuilder &b, Fixed x, llvm::ArrayRef<float> factors);

/// These take narrow operands.
Fixed multiply(TosaBuilder &b, const Fixed &x, const Fixed &y);
Fixed divide(TosaBuilder &b, const Fixed &x, const Fixed &y);

} // namespace qopt::tosa_export

#endif // QOPT_EXPORT_TOSA_FIXEDPOINT_H
