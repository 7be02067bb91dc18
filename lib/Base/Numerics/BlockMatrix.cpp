#include "Base/Numerics/BlockMatrix.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace qopt {

bool isBlockSize(int64_t size) {
  return size >= minBlockSize && size <= maxBlockSize &&
         std::has_single_bit(static_cast<uint64_t>(size));
}

BlockMatrix::BlockMatrix(int64_t rows, int64_t depth, int64_t bits,
                         int64_t blockSize)
    : rows(rows), depth(depth), bits(bits), blockSize(blockSize),
      codes(rows * depth * bits / 8), scales(rows * countBlocks()),
      zeroPoints(scales.size()) {}

void BlockMatrix::mirror(int64_t block) {
  int64_t bytes = blockSize * bits / 8;
  for (uint8_t &byte : std::span(codes).subspan(block * bytes, bytes))
    byte = ~byte;
  zeroPoints[block] = getTopCode() - zeroPoints[block];
  scales[block] = -scales[block];
}

bool canCenter(std::span<const uint8_t> zeroPoints, int64_t bits) {
  int middle = 1 << (bits - 1);
  return std::ranges::all_of(zeroPoints, [&](int zeroPoint) {
    return zeroPoint == middle || zeroPoint == middle - 1;
  });
}

bool BlockMatrix::center() {
  if (!canCenter(zeroPoints, bits))
    return false;
  for (int64_t block = 0; block < std::ssize(zeroPoints); ++block)
    if (zeroPoints[block] != getMiddleCode())
      mirror(block);
  return true;
}

void BlockMatrix::decodeRow(int64_t row, std::span<float> values) const {
  for (int64_t column = 0; column < depth; ++column) {
    int64_t offset = row * depth + column, block = offset / blockSize;
    values[column] =
        static_cast<float>(getCode(offset) - zeroPoints[block]) * scales[block];
  }
  if (gains.empty())
    return;
  rotateBlocks(values, blockSize);
  std::ranges::transform(values, gains, values.begin(), std::multiplies());
}

void rotateBlocks(std::span<float> values, int64_t blockSize, int64_t lanes) {
  for (int64_t step = lanes; step < blockSize * lanes; step *= 2)
    for (int64_t first = 0; first < std::ssize(values); first += 2 * step)
      for (int64_t low = first; low < first + step; ++low) {
        float sum = values[low] + values[low + step];
        values[low + step] = values[low] - values[low + step];
        values[low] = sum;
      }
}

float roundActivations(std::span<float> values) {
  float magnitude = leastBlockMagnitude;
  for (float value : values) {
    if (!std::isfinite(value)) {
      std::ranges::fill(values, 0);
      return NAN;
    }
    magnitude = std::max(magnitude, std::abs(value));
  }
  // Adding 0 keeps a code from being -0.
  for (float &value : values)
    value = std::nearbyint(value * (topActivationCode / magnitude)) + 0.0F;
  return magnitude * (1 / topActivationCode);
}

} // namespace qopt
