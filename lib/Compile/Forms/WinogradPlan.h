// 3x3 convolution of codes by Winograd's F(4x4, 3x3): 36 products in place of
// 144 for each 4x4 patch of output, with factors of 16 bits.
//
// It is exact. The transforms are scaled to stay in integers, so the result is
// 576 times the accumulator, modulo 2^32. The 9 in that has an inverse, and the
// 64 leaves 26 bits, which the plan checks that the accumulator fits.

#ifndef QOPT_COMPILE_FORMS_WINOGRADPLAN_H
#define QOPT_COMPILE_FORMS_WINOGRADPLAN_H

#include "Compile/Forms/Contraction.h"

namespace qopt::codegen {

/// The transformed input is pairs of i16, as `[block][x][chunk][row tile][y]
/// [patch][channel]`, where `y` and `x` name a point. A task multiplies one
/// block of patches by one tile of columns.
struct WinogradPlan {
  static constexpr int64_t outputSide = 4;
  static constexpr int64_t inputSide = 6;
  static constexpr int64_t points = inputSide * inputSide;
  static constexpr int64_t taps = 9;
  static constexpr int64_t tileVectors = 2;
  static constexpr int64_t maxRows = 10;
  /// Added to strides that would put each point in the same cache set.
  static constexpr int64_t lineWords = 16;

  /// Whether the algorithm applies to `op`, and stays exact. That reads all
  /// weights.
  static bool isPossible(const Unit &unit, ConvOp op);
  static bool hasSuitableShape(const Unit &unit, ConvOp op);

  /// A tile has `rows` patches.
  WinogradPlan(const Unit &unit, ConvOp op, int64_t rows);

  /// The weights are bytes in `[column tile][k-group][vector][tap][lane][2]`,
  /// where a k-group is a pair of channels.
  Shape getPackedShape() const;
  int64_t estimateCycles(const Target &target) const;

  /// Those that are computed, which fill whole tiles.
  Extent countPatches() const {
    return multiply(grid).divideCeil(tile.rows) * tile.rows;
  }
  int64_t countChunks() const {
    return channels.count.getStatic() / chunkPieces;
  }
  /// Pairs of channels.
  int64_t getChunkKGroups() const { return chunkPieces * channels.width / 2; }
  /// The input for one column of a block's points, and one chunk.
  int64_t getChunkWords() const {
    return inputSide * blockPatches * getChunkKGroups() + lineWords;
  }

  Extents output;
  /// Patches along the batch, the height and the width.
  Extents grid;
  /// The input's, cut into what one vector of i16 holds.
  Pieces channels;
  /// How many pieces' weights are transformed at a time.
  int64_t chunkPieces = 1;
  /// Patches by columns.
  TileShape tile;
  int64_t blockPatches = 0;
  Extent blocks;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_FORMS_WINOGRADPLAN_H
