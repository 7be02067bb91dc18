// The result of a convolution, a matmul, a pool or a reduction, as a matrix
// that is cut into tiles.

#ifndef QOPT_COMPILE_FORMS_TILEDPROBLEM_H
#define QOPT_COMPILE_FORMS_TILEDPROBLEM_H

#include "Compile/Forms/Pieces.h"
#include "Compile/Forms/TapTable.h"

namespace qopt::codegen {

/// A window on channels-last images. The shapes start with the batch.
struct SlidingWindow {
  /// Whether where the taps land is listed while compiling. That lets a tile
  /// skip more padding, and is for small static images. Other kernels compute
  /// it.
  bool isTabulated() const;
  TapMap tabulate() const;
  bool mayMeetPadding() const;

  Window axes;
  Extents input;
  Extents output;
};

/// The result as `[batches][rows][groups * columns]`, and where its input is.
struct TiledProblem {
  void setWindow(SlidingWindow sliding);
  /// For cost models. A few symbolic rows take little time with any tile.
  int64_t getTypicalRows() const;

  Extent rows = 1;
  int64_t groups = 1;
  Extent columns = 1;

  /// The input of a batch starts at the offset that these strides give its
  /// position in `batchShape`.
  Extents batchShape;
  Extents batchStrides;

  /// With a window, it places the taps of each row. Without, tap `t` of row `r`
  /// is at `r * rowStride + t * tapStride`.
  std::optional<SlidingWindow> window;
  Extent rowStride;
  Extent tapStride;
  Extent taps = 1;

  /// Whether each column reads only the same column of the input.
  bool isChannelwise = false;
  /// Whether leaving out a tap on padding gives the same bytes.
  bool skipsPadding = false;
};

struct TileShape {
  /// Each row of a windowed tile needs a pointer in a general register.
  static constexpr int64_t maxRows = 8;

  Pieces cutColumns(const Extent &columns) const { return {columns, width}; }

  int64_t rows = 1;
  int64_t width = 1;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_FORMS_TILEDPROBLEM_H
