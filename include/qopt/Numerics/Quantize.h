// Affine quantization of single values. docs/arithmetic.md defines it.

#ifndef QOPT_NUMERICS_QUANTIZE_H
#define QOPT_NUMERICS_QUANTIZE_H

#include <cstdint>

namespace qopt {

/// The codes that a quantized value may take, both ends included.
struct CodeRange {
  int32_t min = 0;
  int32_t max = 255;
  bool operator==(const CodeRange &) const = default;
};

/// Code `q` stands for `(q - zeroPoint) * scale`.
struct QParams {
  float scale = 1;
  int32_t zeroPoint = 0;
  bool operator==(const QParams &) const = default;
};

/// A range of real values, both ends included.
struct Range {
  float min = 0;
  float max = 0;
  bool operator==(const Range &) const = default;
};

enum class Scheme { Affine, Symmetric };

/// `clamp(rne(steps) + zeroPoint)`. NaN gives the lowest code.
int32_t encode(float steps, int32_t zeroPoint, CodeRange codes);

/// `encode(value * (1 / scale))`.
int32_t quantize(float value, QParams params, CodeRange codes);

float dequantize(int32_t code, QParams params);

/// The codes that a tensor is rounded to, and how they are laid over a range.
struct Grid {
  CodeRange codes;
  Scheme scheme = Scheme::Affine;
};

/// The parameters that lay `grid` over `range`, widened to hold 0. The scale is
/// finite and at least `minScale`.
QParams chooseQParams(Range range, Grid grid, float minScale = 0x1p-23F);

} // namespace qopt

#endif // QOPT_NUMERICS_QUANTIZE_H
