// Each patch is rounded to short integers, at a power of two that depends on
// that patch alone. All that follows is integer arithmetic, so the sums depend
// neither on the order of the patches nor on which come together.

#include "Base/Numerics/SecondMoments.h"

#include <algorithm>
#include <array>
#include <bit>

namespace qopt {
namespace {

constexpr int64_t maxEntries = 512;

/// So many products of such codes fit in an i32.
constexpr int codeBits = 11;
constexpr int64_t maxPatches = 256;
constexpr int64_t patchesPerVector = 16;

/// A patch of level `n` has magnitudes below `2^(minExponent + 2n)`.
constexpr int minExponent = -20;
constexpr int levelCount = 19;
static_assert(momentUnit == 1.0 / (1ULL << 2 * (codeBits - minExponent)));

/// Patches of one level, with each entry's codes side by side.
class Batch {
public:
  bool isFull() const { return count == maxPatches; }

  void add(std::span<const float> patch, int level) {
    constexpr float shifter = 0x1.8p23F;
    float gain = std::ldexp(1.0F, codeBits - minExponent - 2 * level);
    codes.resize(patch.size() * stride);
    for (size_t entry = 0; entry < patch.size(); ++entry)
      codes[entry * stride + count] =
          static_cast<int16_t>((patch[entry] * gain + shifter) - shifter);
    ++count;
  }

  void flush(MomentBlock block, int level, std::span<ExactSum> sums) {
    if (count == 0)
      return;
    int64_t vectors = (count + patchesPerVector - 1) / patchesPerVector;
    ExactSum weight = ExactSum{1} << (4 * level);
    for (int64_t row = 0; row < block.size(); ++row)
      for (int64_t column = 0; column <= row; ++column)
        sums[block.locate(row, column)] +=
            weight * multiply(row, column, vectors * patchesPerVector);
    codes.clear();
    count = 0;
  }

private:
  /// Not a power of two, at which the entries would share a few cache sets.
  static constexpr int64_t stride = maxPatches + 2 * patchesPerVector;

  int32_t multiply(int64_t lhs, int64_t rhs, int64_t length) const {
    int32_t sum = 0;
    for (int64_t i = 0; i < length; ++i)
      sum += codes[lhs * stride + i] * codes[rhs * stride + i];
    return sum;
  }

  std::vector<int16_t> codes;
  int64_t count = 0;
};

/// Nothing for a patch that is too large or not finite.
std::optional<int> findLevel(std::span<const float> patch) {
  // Magnitudes have the order of their bits, with NaN last.
  int32_t bits = 0;
  for (float value : patch)
    bits = std::max(bits, std::bit_cast<int32_t>(std::abs(value)));
  float bound = std::ldexp(1.0F, minExponent);
  for (int level = 0; level < levelCount; ++level, bound *= 4)
    if (std::bit_cast<float>(bits) < bound)
      return level;
  return std::nullopt;
}

} // namespace

std::vector<MomentBlock> splitIntoBlocks(int64_t groups, int64_t channels,
                                         int64_t taps) {
  int64_t widest = std::max<int64_t>(maxEntries / taps, 1);
  int64_t parts = (channels + widest - 1) / widest;
  std::vector<MomentBlock> blocks;
  for (int64_t group = 0; group < groups; ++group)
    for (int64_t part = 0; part < parts; ++part) {
      int64_t first = channels * part / parts;
      blocks.push_back({group * channels + first,
                        channels * (part + 1) / parts - first, taps,
                        blocks.empty() ? 0 : blocks.back().getEnd()});
    }
  return blocks;
}

void addMoments(std::span<const float *const> patches, MomentBlock block,
                std::span<ExactSum> sums) {
  std::array<Batch, levelCount> batches;
  std::vector<float> patch(block.size());
  for (; !patches.empty(); patches = patches.subspan(block.taps)) {
    float *next = patch.data();
    for (const float *pixel : patches.first(block.taps))
      next = pixel
                 ? std::copy_n(pixel + block.firstChannel, block.channels, next)
                 : std::fill_n(next, block.channels, 0.0F);
    std::optional<int> level = findLevel(patch);
    if (!level)
      continue;
    batches[*level].add(patch, *level);
    if (batches[*level].isFull())
      batches[*level].flush(block, *level, sums);
  }
  for (int level = 0; level < levelCount; ++level)
    batches[level].flush(block, level, sums);
}

} // namespace qopt
