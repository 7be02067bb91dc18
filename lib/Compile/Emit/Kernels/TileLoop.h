// The loops that convolution, matmul, pooling and reduction have in common. The
// result is a matrix, cut into tiles that stay in registers while every tap is
// added to them and go through the epilogue on their way to memory.

#ifndef QOPT_COMPILE_EMIT_KERNELS_TILELOOP_H
#define QOPT_COMPILE_EMIT_KERNELS_TILELOOP_H

#include "Compile/Emit/Builder/EpilogueEmitter.h"
#include "Compile/Emit/Builder/Pieces.h"
#include "Compile/Emit/Kernels/TapTable.h"

namespace qopt::codegen {

/// The result as `[batches][rows][groups * columns]`, and where its input is.
struct TiledProblem {
  int64_t batches = 1;
  int64_t rows = 1;
  int64_t groups = 1;
  int64_t columns = 1;

  /// The input of a batch starts at the offset that these strides give its
  /// position in `batchShape`.
  Shape batchShape;
  Shape batchStrides;

  /// With a window, it places the taps of each row. Without, tap `t` of row `r`
  /// is at `r * rowStride + t * tapStride`.
  std::optional<TapMap> window;
  int64_t rowStride = 0;
  int64_t tapStride = 0;
  int64_t taps = 1;

  /// What a tap on padding reads: one pixel's worth of elements.
  Tensor paddingPixel;
  /// Whether leaving such a tap out gives the same bytes.
  bool skipsPadding = false;

  void setWindow(const Window &axes, llvm::ArrayRef<int64_t> input,
                 llvm::ArrayRef<int64_t> output);
};

/// A vector of `count` copies of the elements of `value`.
Tensor repeat(const Tensor &value, int64_t count);

struct TileShape {
  int64_t rows = 1;
  int64_t width = 1;

  Pieces cutColumns(int64_t columns) const { return {columns, width}; }
};

/// Where the tile that is being computed lies.
struct Tile {
  Index batch;
  Index group;
  /// Among the tiles of all groups.
  Index columnTile;
  /// Among the columns of all groups.
  Index column;
  Index rowTile;
};

/// What a kind of kernel does with a tile.
class TileArithmetic {
public:
  virtual ~TileArithmetic() = default;

  virtual Values start(const Tile &tile) = 0;
  /// `inputs` points at the tap's pixel for each row.
  virtual Values addTap(const Tile &tile, Index tap,
                        llvm::ArrayRef<Pointer> inputs,
                        Values accumulators) = 0;
  /// The vector that the epilogue gets for one row, which is `pixel` of its
  /// batch.
  virtual Value finishRow(const Tile &tile, int64_t row, Index pixel,
                          llvm::ArrayRef<Value> accumulators) = 0;
};

struct TileSchedule {
  TileShape shape;
  /// Whether one column tile meets all rows before the next one starts. That
  /// reads the weights once, and gives each thread its own part of them.
  bool columnsOutermost = false;
  int64_t cyclesPerTap = 1;
};

void emitTileLoop(Kernel &kernel, const TiledProblem &problem,
                  const TileSchedule &schedule, const Pointer &input,
                  TileArithmetic &arithmetic, EpilogueEmitter &epilogue);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_TILELOOP_H
