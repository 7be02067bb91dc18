// The kernel that transforms each 6x6 patch of a convolution's input.

#include "Compile/Emit/Kernels/Combination.h"
#include "Compile/Emit/Kernels/TileLoop.h"
#include "Compile/Emit/Kernels/Winograd.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

constexpr int64_t side = WinogradPlan::inputSide;

/// At most ten times the largest element, so both axes stay within 16 bits.
Line transformInput(const Line &d) {
  Wrapping even = d[4] - d[2];
  Wrapping odd = d[3] - d[1];
  Wrapping upper = d[4] - d[2] * 4;
  Wrapping lower = d[3] - d[1] * 4;
  Wrapping twice = odd + odd;
  return {(d[0] - d[2]) * 4 + even,
          upper + lower,
          upper - lower,
          even + twice,
          even - twice,
          (d[5] - d[3]) - odd * 4};
}

class InputTransform {
public:
  InputTransform(Kernel &kernel, ConvOp op, const WinogradPlan &plan)
      : kernel(kernel), op(op), plan(plan), lanes(plan.channels.width / 2),
        input(kernel.addInput(op.getInput())),
        padding(kernel.addConstant(
            repeat(getZero(op.getInput()), plan.channels.length.getStatic()))),
        halfway(kernel.addScratch(
            ElementType::I32,
            WinogradPlan::points * plan.channels.count.getStatic() * lanes)) {}

  void emit(const Index &patch) {
    Corner corner = locatePatch(kernel, plan, patch);
    kernel.loop(0, side, [&](const Index &x) { transformColumn(corner, x); });
    int64_t rows = plan.tile.rows, chunkWords = plan.getChunkWords();
    SmallVector<Index> at = kernel.delinearize(
        patch, {plan.blocks, plan.blockPatches / rows, rows});
    Pointer target = kernel.materialize(
        kernel.getResult() + at[0] * (side * plan.countChunks() * chunkWords) +
        (at[1] * (side * rows) + at[2]) * plan.getChunkKGroups());
    kernel.loop(0, side, [&](const Index &y) {
      kernel.loop(0, plan.channels.count, [&](const Index &piece) {
        transformRow(y, piece,
                     kernel.materialize(target +
                                        piece / plan.chunkPieces * chunkWords +
                                        piece % plan.chunkPieces * lanes));
      });
    });
  }

private:
  /// `halfway` is `[piece][y][x]`.
  Pointer locateHalfway(const Index &piece, const Index &y, const Index &x) {
    return kernel.materialize(halfway +
                              ((piece * side + y) * side + x) * lanes);
  }

  void transformColumn(const Corner &corner, const Index &column) {
    Extents shape = kernel.getExtents(op.getInput());
    Index x = corner.x + column + -op.getPadding()[1];
    Value isInside = kernel.isWithin(x, shape[2]);
    SmallVector<Pointer> pixels;
    for (int64_t row : llvm::seq(side)) {
      Index y = corner.y + (row - op.getPadding()[0]);
      Value hits =
          kernel.emit<arith::AndIOp>(isInside, kernel.isWithin(y, shape[1]));
      pixels.push_back(
          kernel.select(hits,
                        input + ((corner.image * shape[1] + y) * shape[2] + x) *
                                    plan.channels.length,
                        padding));
    }
    int64_t zeroPoint = Quantization::of(op.getInput()).params[0].zeroPoint;
    kernel.loop(0, plan.channels.count, [&](const Index &piece) {
      Index channel = plan.channels.getStart(piece);
      Line line;
      for (const Pointer &pixel : pixels)
        line.emplace_back(
            kernel,
            emitWidenToHalves(kernel,
                              kernel.load(pixel + channel, plan.channels.width),
                              input.type));
      line = transformInput(line);
      // The zero point cancels in every other element.
      line[1] = line[1] +
                Wrapping(kernel, kernel.splatInteger(Value(line[1]).getType(),
                                                     6 * zeroPoint));
      Pointer first = locateHalfway(piece, 0, column);
      for (auto [row, vector] : llvm::enumerate(line))
        kernel.store(vector, first + row * side * lanes);
    });
  }

  void transformRow(const Index &y, const Index &piece, const Pointer &target) {
    Pointer first = locateHalfway(piece, y, 0);
    Line line;
    for (int64_t x : llvm::seq(side))
      line.emplace_back(kernel,
                        kernel.bitcast(kernel.load(first + x * lanes, lanes),
                                       kernel.getI16Type()));
    Pointer row = kernel.materialize(
        target + y * (plan.tile.rows * plan.getChunkKGroups()));
    line = transformInput(line);
    for (auto [x, vector] : llvm::enumerate(line))
      kernel.store(vector, row + x * plan.countChunks() * plan.getChunkWords());
  }

  Kernel &kernel;
  ConvOp op;
  const WinogradPlan &plan;
  int64_t lanes;
  Pointer input;
  Pointer padding;
  /// The patch with only its columns transformed.
  Pointer halfway;
};

} // namespace

Corner locatePatch(Emitter &emitter, const WinogradPlan &plan,
                   const Index &patch) {
  SmallVector<Index> at =
      emitter.delinearize(patch.min(multiply(plan.grid) - 1), plan.grid);
  return {at[0],
          Pieces(plan.output[1], WinogradPlan::outputSide).getStart(at[1]),
          Pieces(plan.output[2], WinogradPlan::outputSide).getStart(at[2])};
}

Value generateInputTransform(KernelLibrary &library, ConvOp op,
                             const WinogradPlan &plan) {
  Kernel kernel(library, op,
                {plan.blocks, side, plan.countChunks(), plan.getChunkWords()},
                ElementType::I32);
  InputTransform transform(kernel, op, plan);
  Extent patches = plan.countPatches();
  kernel.addTasks(patches, patches * plan.channels.count * 100,
                  [&](const Index &patch) { transform.emit(patch); });
  return kernel.finish("winograd_input");
}

} // namespace qopt::codegen
