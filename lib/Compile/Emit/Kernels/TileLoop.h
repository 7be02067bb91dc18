// The loops that convolution, matmul, pooling and reduction have in common. The
// result is a matrix, cut into tiles that stay in registers while every tap is
// added to them and go through the epilogue on their way to memory.

#ifndef QOPT_COMPILE_EMIT_KERNELS_TILELOOP_H
#define QOPT_COMPILE_EMIT_KERNELS_TILELOOP_H

#include "Compile/Emit/Builder/EpilogueEmitter.h"
#include "Compile/Forms/TiledProblem.h"

namespace qopt::codegen {

/// Where the tile that is being computed lies.
struct Tile {
  Index batch;
  Index group;
  /// Among the tiles of all groups.
  Index columnTile;
  /// Among the columns of all groups.
  Index column;
  Index rowTile;
  /// Those of the tile's shape, or 1 if the problem has fewer than that.
  int64_t rows = 1;
  /// With `TileSchedule::countsTaps`: a float for each row, which is how many
  /// of its taps are not padding. It is none if all are real.
  std::function<Pointer(int64_t row)> locateCount;
};

/// What a kind of kernel does with a tile.
class TileArithmetic {
public:
  virtual ~TileArithmetic() = default;

  virtual Values start(const Tile &tile) = 0;
  /// `inputs` points at the tap's pixel for each row, or at the tile's first
  /// column of it if the problem is channelwise.
  virtual Values addTap(const Tile &tile, const Index &tap,
                        llvm::ArrayRef<Pointer> inputs,
                        Values accumulators) = 0;
  /// The vector that the epilogue gets for one row.
  virtual Value finishRow(const Tile &tile, int64_t row,
                          llvm::ArrayRef<Value> accumulators) = 0;
};

struct TileSchedule {
  TileShape shape;
  /// Whether one column tile meets all rows before the next one starts. That
  /// reads the weights once, and gives each thread its own part of them.
  bool columnsOutermost = false;
  int64_t cyclesPerTap = 1;
  /// What a tap on padding reads: one pixel, or one tile's columns of it if the
  /// problem is channelwise.
  Tensor padding;
  bool countsTaps = false;
};

/// A vector of `count` copies of the elements of `value`.
Tensor repeat(const Tensor &value, int64_t count);

void emitTileLoop(Kernel &kernel, const TiledProblem &problem,
                  const TileSchedule &schedule, const Pointer &input,
                  TileArithmetic &arithmetic, EpilogueEmitter &epilogue);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_TILELOOP_H
