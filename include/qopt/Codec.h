// Narrow formats for storing and sending floats. docs/reference/formats.md
// defines them. The bytes are the same on every CPU.

#ifndef QOPT_CODEC_H
#define QOPT_CODEC_H

#include "qopt/Numerics/Quantize.h"

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace qopt::codec {

enum class Format {
  // Each value on its own, clamped to the finite range. Fp32 is a plain copy.
  Fp32,
  Fp16,
  Bf16,
  Hfp8,
  // A scale for each row; for Mx4, for each 32 values of a row.
  Int8,
  Int4,
  Int2,
  Fp8,
  Fp8Backward,
  Mx4,
};

/// "fp16", "int8", "fp8_backward" and so on.
std::string_view getName(Format format);
std::optional<Format> findFormat(std::string_view name);

/// A call that fails has written nothing.
struct [[nodiscard]] Status {
  /// Empty after a success.
  std::string message;

  bool isOk() const { return message.empty(); }
};

/// The size of one encoded row. Rows follow each other with no gap.
size_t getRowBytes(Format format, size_t columns);

/// `values` must be whole rows, and `bytes` exactly their encoded size. The two
/// must not overlap.
Status encode(Format format, size_t columns, std::span<const float> values,
              std::span<uint8_t> bytes);
Status decode(Format format, size_t columns, std::span<const uint8_t> bytes,
              std::span<float> values);

/// How far values move when they are encoded and decoded. All three are NaN if
/// any value comes back as NaN.
struct RoundTripError {
  double largest = 0;
  double rootMeanSquare = 0;
  /// The norm of the error over that of the values; 0 if nothing moves.
  double relative = 0;
};

Status measureError(Format format, size_t columns,
                    std::span<const float> values, RoundTripError &error);

/// Encodes messages of any length. A row-wise format cuts them into rows, and
/// fills the last by repeating its last value.
struct MessageCodec {
  static constexpr size_t columns = 32;

  Format format = Format::Fp32;
  /// Multiplies before the cast, and divides after the value is widened again,
  /// so that small values survive. Only Fp16 and Bf16 take one other than 1.
  float lossScale = 1;

  size_t getEncodedSize(size_t count) const;
  Status encode(std::span<const float> values, std::span<uint8_t> bytes) const;
  Status decode(std::span<const uint8_t> bytes, std::span<float> values) const;
};

/// The parameters that FBGEMM's `ChooseQuantizationParams` gives, for data that
/// is exchanged with it. `Symmetric` is its `preserve_sparsity`. Models follow
/// PyTorch's observers instead: see `chooseQParams`.
Status chooseFbgemmQParams(Range range, CodeRange codes, Scheme scheme,
                           QParams &params);

} // namespace qopt::codec

#endif // QOPT_CODEC_H
