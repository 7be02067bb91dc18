// Inlines an op's epilogue into its kernel, on vectors.

#ifndef QOPT_COMPILE_EMIT_BUILDER_EPILOGUEEMITTER_H
#define QOPT_COMPILE_EMIT_BUILDER_EPILOGUEEMITTER_H

#include "Compile/Emit/Builder/Kernel.h"
#include "Compile/Forms/Pieces.h"

namespace qopt::codegen {

/// The offset, under `strides`, of a row-major position in `shape`.
Index emitOffset(Emitter &emitter, const Index &position, Extents shape,
                 Extents strides);

/// Computes the epilogue from vectors for its arguments. Without an epilogue,
/// the one argument is the result.
Value emitEpilogue(Emitter &emitter, TailOpInterface op,
                   llvm::ArrayRef<Value> arguments);

/// The same, without making NaNs canonical.
Value emitEpilogueWithAnyNan(Emitter &emitter, TailOpInterface op,
                             llvm::ArrayRef<Value> arguments);

/// Stores the result of an op that accumulates, seen as a matrix whose columns
/// are its axes from `firstColumnAxis` on.
class EpilogueEmitter {
public:
  EpilogueEmitter(Kernel &kernel, TailOpInterface op, int64_t firstColumnAxis);

  /// Finishes and stores the same adjacent columns of each of `rows`.
  void store(llvm::ArrayRef<Value> accumulators, llvm::ArrayRef<Index> rows,
             const Index &column);

  /// From now on, the accumulator of column `c` of a tile is in lane
  /// `lanes[c]`. `tiles` cuts the columns, which are the last axis.
  void setLaneOrder(llvm::ArrayRef<int64_t> lanes, const Pieces &tiles);

  /// Whether it has a function that takes dozens of instructions.
  bool isLong() const;

private:
  void storeTogether(Value accumulators, llvm::ArrayRef<Index> rows,
                     const Index &column);
  void storeThroughMemory(llvm::ArrayRef<Value> accumulators,
                          llvm::ArrayRef<Index> rows, const Index &column);
  void prefetchBelow(const Index &position, int64_t width);
  Value loadInLaneOrder(size_t number, const Index &row, const Index &column,
                        int64_t width);
  Value loadOperand(size_t number, const Index &row, const Index &column,
                    int64_t width);

  Kernel &kernel;
  TailOpInterface op;
  Extents shape;
  int64_t firstColumnAxis;
  Extent columns;
  llvm::SmallVector<Pointer> operands;
  /// Empty if the lanes are in the order of the columns.
  Shape laneOrder;
  /// For each operand, a copy in that order, if it is a constant for each
  /// column.
  llvm::SmallVector<std::optional<Pointer>> reordered;
  /// The epilogue's float constants are data, so that layers which differ only
  /// in their scales share a kernel.
  Values numbers;
  Pointer numberTable;
};

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_BUILDER_EPILOGUEEMITTER_H
