// 3x3 convolution of codes by Winograd's F(4x4, 3x3): 36 products in place of
// 144 for each 4x4 patch of output, with factors of 16 bits.
//
// It is exact. The transforms are scaled to stay in integers, so the result is
// 576 times the accumulator, modulo 2^32. The 9 in that has an inverse, and the
// 64 leaves 26 bits, which the plan checks that the accumulator fits.

#ifndef QOPT_COMPILE_EMIT_KERNELS_WINOGRADPLAN_H
#define QOPT_COMPILE_EMIT_KERNELS_WINOGRADPLAN_H

#include "Compile/Emit/Kernels/Packing.h"

namespace qopt::codegen {

/// The transformed input is pairs of i16, as `[block][chunk][point][patch]
/// [channel]`. A task multiplies one block of patches by one tile of columns.
struct WinogradPlan {
  static constexpr int64_t outputSide = 4;
  static constexpr int64_t inputSide = 6;
  static constexpr int64_t points = inputSide * inputSide;
  static constexpr int64_t tileVectors = 2;
  /// Added to strides that would put each point in the same cache set.
  static constexpr int64_t lineWords = 16;

  /// None unless the algorithm is faster for `op`, and stays exact.
  static std::optional<WinogradPlan> make(ConvOp op, const Target &target);

  /// Where a patch's output starts. The last patch along an axis moves back to
  /// fit, and the last block is filled up with the last patch.
  struct Corner {
    Index image, y, x;
  };
  Corner locate(Emitter &emitter, Index patch) const;

  int64_t countChunks() const { return channels.count / chunkPieces; }
  /// Pairs of channels.
  int64_t getChunkSteps() const { return chunkPieces * channels.width / 2; }
  int64_t getPointWords() const {
    return blockPatches * getChunkSteps() + lineWords;
  }

  Shape output;
  /// Patches along the batch, the height and the width.
  Shape grid;
  /// The input's, cut into what one vector of i16 holds.
  Pieces channels;
  /// How many pieces' weights are transformed at a time.
  int64_t chunkPieces = 1;
  /// Patches by columns.
  TileShape tile;
  int64_t blockPatches = 0;
  int64_t blocks = 0;
  int64_t cycles = 0;
};

/// Integer vectors with the operators that the transforms need.
class Wrapping {
public:
  Wrapping(Emitter &emitter, Value value) : emitter(&emitter), value(value) {}
  operator Value() const { return value; }

  Wrapping operator+(Wrapping other) const {
    return {*emitter, emitter->emit<mlir::arith::AddIOp>(value, other)};
  }
  Wrapping operator-(Wrapping other) const {
    return {*emitter, emitter->emit<mlir::arith::SubIOp>(value, other)};
  }
  Wrapping operator*(int64_t factor) const {
    return {*emitter,
            emitter->emit<mlir::arith::MulIOp>(
                value, emitter->splatInteger(value.getType(), factor))};
  }

private:
  Emitter *emitter;
  Value value;
};

/// One row or column of a patch.
using Line = llvm::SmallVector<Wrapping, WinogradPlan::inputSide>;

Value generateInputTransform(KernelLibrary &library, ConvOp op,
                             const WinogradPlan &plan);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_KERNELS_WINOGRADPLAN_H
