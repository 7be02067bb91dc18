// A matrix with a scale for each block of each row, and the arithmetic that
// goes with it. docs/reference/arithmetic.md describes both.

#ifndef QOPT_BASE_NUMERICS_BLOCKMATRIX_H
#define QOPT_BASE_NUMERICS_BLOCKMATRIX_H

#include <cstdint>
#include <span>
#include <vector>

namespace qopt {

inline constexpr int64_t minBlockSize = 16;
inline constexpr int64_t maxBlockSize = 256;
bool isBlockSize(int64_t size);

struct BlockMatrix {
  BlockMatrix() = default;
  /// Zeros. `depth` is a multiple of `blockSize`.
  BlockMatrix(int64_t rows, int64_t depth, int64_t bits, int64_t blockSize);

  int64_t countBlocks() const { return depth / blockSize; }
  int getTopCode() const { return (1 << bits) - 1; }
  int getMiddleCode() const { return 1 << (bits - 1); }

  /// `offset` counts elements, row by row.
  int getCode(int64_t offset) const {
    return bits == 8 ? codes[offset]
                     : (codes[offset / 2] >> (offset % 2 * 4)) & 15;
  }
  /// For a code that is still 0.
  void setCode(int64_t offset, int code) {
    codes[offset * bits / 8] |= code << (bits == 8 ? 0 : offset % 2 * 4);
  }

  /// Negates a block's scale and mirrors its codes, which keeps its values.
  void mirror(int64_t block);
  /// Mirrors blocks so that the middle code is each one's zero point. False,
  /// and nothing changes, if `canCenter` does not hold.
  bool center();
  /// The values of a row, with its rotation and the gains applied.
  void decodeRow(int64_t row, std::span<float> values) const;

  int64_t rows = 0;
  int64_t depth = 0;
  int64_t bits = 8;
  int64_t blockSize = minBlockSize;
  std::vector<uint8_t> codes;
  /// One of each for each block, row by row.
  std::vector<float> scales;
  std::vector<uint8_t> zeroPoints;
  /// One for each column if the blocks are rotated, and else none.
  std::vector<float> gains;
};

/// Whether each zero point is the middle code or its mirror image.
bool canCenter(std::span<const uint8_t> zeroPoints, int64_t bits);

/// Applies a Hadamard transform to each block of `values`. It is not
/// normalized, so doing it twice multiplies by `blockSize`. An element is
/// `lanes` floats, which are transformed side by side.
void rotateBlocks(std::span<float> values, int64_t blockSize,
                  int64_t lanes = 1);

/// A block of activations has codes from -127 to 127, and a magnitude of at
/// least this.
inline constexpr float topActivationCode = 127;
inline constexpr float leastBlockMagnitude = 0x1p-100F;

/// Replaces activations with their codes, and gives their scale. That is NaN
/// unless they are all finite.
float roundActivations(std::span<float> values);

} // namespace qopt

#endif // QOPT_BASE_NUMERICS_BLOCKMATRIX_H
