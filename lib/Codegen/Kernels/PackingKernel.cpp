// Packs the second factor of a product of two activations.

#include "Codegen/Emit/Functions.h"
#include "Codegen/Kernels/Packing.h"

using namespace mlir;

namespace qopt::codegen {
namespace {

/// Packs one tile, from `source`, which is at its first column.
struct TilePacker {
  Kernel &kernel;
  const WeightLayout &layout;
  Pointer source;
  Pointer target;

  Value zeros(ElementType type) const {
    return emitSplat(kernel, kernel.getVectorType(layout.paddedWidth, type),
                     Tensor(type, {}));
  }

  Value loadRow(Index depth) const {
    Value row = kernel.load(source + depth * (layout.groups * layout.columns),
                            layout.tile.width);
    if (layout.flipsWeights)
      row = kernel.emit<arith::XOrIOp>(
          row, kernel.splatInteger(row.getType(), 0x80));
    return kernel.extend(row, zeros(source.type));
  }

  void packFloats() const {
    kernel.loop(0, layout.getDepth(), [&](Index depth) {
      kernel.store(loadRow(depth), target + depth * layout.paddedWidth);
    });
  }

  /// Interleaves the rows of a step that starts at `depth`, and adds them to
  /// `sums`.
  Value packStep(Index depth, DotStep step, const Pointer &words,
                 Value sums) const {
    Values rows;
    for (int64_t i : llvm::seq(layout.getStepSize())) {
      bool counts = step.first <= i && i < step.end;
      rows.push_back(counts ? loadRow(depth + i) : zeros(ElementType::I8));
      if (counts)
        sums = kernel.emit<arith::AddIOp>(
            sums, emitWiden(kernel, rows.back(), ElementType::I8));
    }
    Shape lanes;
    for (int64_t lane : llvm::seq(4 * layout.paddedWidth))
      lanes.push_back(lane % 4 * layout.paddedWidth + lane / 4);
    kernel.store(kernel.bitcast(kernel.shuffle(kernel.concat(rows), lanes),
                                kernel.getI32Type()),
                 words);
    return sums;
  }

  void packCodes(Index output) const {
    int64_t whole = layout.countWholeSteps();
    Value sums = kernel.loop(
        0, layout.taps, zeros(ElementType::I32), [&](Index tap, Values sums) {
          Index depth = tap * layout.run;
          Pointer words =
              target + layout.getHeaderWords() + tap * layout.getTapWords();
          sums = kernel.loop(0, whole, sums, [&](Index step, Values sums) {
            return Values{packStep(depth + step * 4, {0, 0, 4},
                                   words + step * layout.paddedWidth, sums[0])};
          });
          if (whole < layout.countSteps()) {
            DotStep last = layout.getStep(whole);
            sums[0] = packStep(depth + last.offset, last,
                               words + whole * layout.paddedWidth, sums[0]);
          }
          return sums;
        })[0];

    Type type = sums.getType();
    if (!layout.weightZeroPoints.empty()) {
      Value zeroPoints = kernel.extend(
          kernel.load(kernel.addTable(layout.weightZeroPoints) + output,
                      layout.tile.width),
          zeros(ElementType::I32));
      sums = kernel.emit<arith::SubIOp>(
          sums, kernel.emit<arith::MulIOp>(
                    zeroPoints, kernel.splatInteger(type, layout.getDepth())));
    }
    kernel.store(kernel.emit<arith::MulIOp>(
                     sums, kernel.splatInteger(type, -layout.inputZeroPoint)),
                 target);
  }
};

} // namespace

Value generatePackingKernel(KernelLibrary &library, Operation *user,
                            const WeightLayout &layout, Value weights) {
  RankedTensorType type = layout.getPackedType(user->getContext());
  Kernel kernel(library, user, type);
  Pointer source = kernel.addInput(weights);
  int64_t outputs = layout.groups * layout.columns;
  Shape tiles = {layout.batches, layout.groups,
                 layout.tile.countColumnTiles(layout.columns)};
  kernel.addTasks(
      countElements(tiles), type.getNumElements() / 2, [&](Index task) {
        SmallVector<Index> at = kernel.delinearize(task, tiles);
        Index output = at[1] * layout.columns +
                       layout.tile.getFirstColumn(at[2], layout.columns);
        TilePacker packer{
            kernel, layout,
            kernel.materialize(source + at[0] * (layout.getDepth() * outputs) +
                               output),
            kernel.materialize(kernel.getResult() +
                               task * layout.getTileWords())};
        layout.isInteger ? packer.packCodes(output) : packer.packFloats();
      });
  return kernel.finish("pack");
}

} // namespace qopt::codegen
