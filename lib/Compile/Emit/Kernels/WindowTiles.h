// Where the taps of a tile land, so that a kernel needs neither a padded copy
// of its input nor an im2col buffer.

#ifndef QOPT_COMPILE_EMIT_KERNELS_WINDOWTILES_H
#define QOPT_COMPILE_EMIT_KERNELS_WINDOWTILES_H

#include "Compile/Emit/Kernels/TileLoop.h"

namespace qopt::codegen {

/// The taps that a tile visits. Each has an entry of `1 + rows` integers: its
/// number, and for each row an offset from `origin`, or -1 for padding.
struct TapList {
  Pointer entries;
  Index count;
  Index origin;
  /// Whether the entries are those of all taps, in order.
  bool isComplete = false;
};

class WindowTiles {
public:
  /// Looks the taps up if the window is tabulated, and else computes them.
  static std::unique_ptr<WindowTiles> create(Kernel &kernel,
                                             const TiledProblem &problem,
                                             const TileSchedule &schedule);
  virtual ~WindowTiles() = default;

  virtual Extent countTiles() const = 0;
  virtual bool mayMeetPadding() const = 0;

  /// Passes `sums` through `add`, for lists that together hold the tile's taps.
  using AddTaps = llvm::function_ref<Values(const TapList &, Values)>;
  virtual Values addTaps(const Index &tile, Values sums, AddTaps add) = 0;

  /// After `addTaps`: a row's pixel in its image, and `Tile::locateCount`.
  virtual Index getPixel(int64_t row) = 0;
  virtual Pointer locateCount(int64_t row) = 0;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_WINDOWTILES_H
