// Affine quantization of single values. docs/reference/arithmetic.md defines
// it.

#ifndef QOPT_NUMERICS_QUANTIZE_H
#define QOPT_NUMERICS_QUANTIZE_H

#include <cstdint>
#include <optional>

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

enum class Granularity { Tensor, Channel };

/// The output code of a dot product, rounded as PyTorch's quantized linear
/// rounds it: with `p = inputScale * weightScale`, it encodes
/// `(accumulator + bias / p) * (p / output.scale)`. Weights with one scale per
/// tensor multiply the bias by `1 / p` instead. For a fused ReLU, start `codes`
/// at the zero point.
int32_t requantize(int32_t accumulator, float bias, float inputScale,
                   float weightScale, Granularity weightGranularity,
                   QParams output, CodeRange codes);

/// The codes that a tensor is rounded to, and how they are laid over a range.
struct Grid {
  CodeRange codes;
  Scheme scheme = Scheme::Affine;
  /// The zero point of a symmetric grid. If unset, it is the middle code,
  /// rounded up: 0 for [-128, 127] and [-127, 127], 128 for [0, 255].
  std::optional<int32_t> symmetricZeroPoint = std::nullopt;
};

/// The parameters that lay `grid` over `range`, widened to hold 0. The scale is
/// finite and at least `minScale`.
QParams chooseQParams(Range range, Grid grid, float minScale = 0x1p-23F);

/// As `QParams`, with a zero point that need not be a code.
struct FloatQParams {
  float scale = 1;
  float zeroPoint = 0;
  bool operator==(const FloatQParams &) const = default;
};

/// The parameters that lay `codes` over exactly `range`, which need not hold 0.
/// A scale of `minScale` or less becomes 1.
FloatQParams chooseFloatQParams(Range range, CodeRange codes,
                                float minScale = 0x1p-23F);

} // namespace qopt

#endif // QOPT_NUMERICS_QUANTIZE_H
