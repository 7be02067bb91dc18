// Tells a kernel where each tap of a sliding window lands, so that it needs
// neither a padded copy of its input nor an im2col buffer.

#ifndef QOPT_COMPILE_FORMS_TAPTABLE_H
#define QOPT_COMPILE_FORMS_TAPTABLE_H

#include "IR/Dialect/Shapes.h"

namespace qopt::codegen {

/// For each output pixel of one image and each tap, the offset of the input
/// pixel in elements.
class TapMap {
public:
  static constexpr int32_t padding = -1;

  /// The shapes are channels-last, with a batch.
  TapMap(const Window &window, llvm::ArrayRef<int64_t> input,
         llvm::ArrayRef<int64_t> output);

  int64_t countPixels() const { return pixels; }
  int64_t countTaps() const { return taps; }
  llvm::ArrayRef<int32_t> getTaps(int64_t pixel) const {
    return llvm::ArrayRef(offsets).slice(pixel * taps, taps);
  }
  /// As `[pixel][tap]`.
  llvm::ArrayRef<int32_t> getTable() const { return offsets; }
  bool hasPadding() const { return llvm::is_contained(offsets, padding); }

private:
  int64_t pixels = 1;
  int64_t taps = 1;
  std::vector<int32_t> offsets;
};

/// The map in the form that kernels read, for tiles of `rows` pixels. A tile
/// has a head: where its record is, and the pixel and the offset that the
/// record counts from. Most tiles share their record with many others. It holds
/// the pixels' numbers, the number of taps to visit, and for each of those its
/// number and an offset for each pixel.
struct TapTable {
  /// If `skipsPadding`, taps that are padding for a whole tile are left out,
  /// and pixels on the same edge are tiled together so that many are.
  TapTable(const TapMap &map, int64_t rows, bool skipsPadding);

  enum Head : int64_t { Record, FirstPixel, FirstOffset, HeadSize };

  /// Over all tiles.
  int64_t visitedTaps = 0;
  /// The heads, then the records.
  std::vector<int32_t> entries;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_FORMS_TAPTABLE_H
