// The tile of each form.

#include "Compile/Forms/Channelwise.h"
#include "Compile/Forms/WinogradPlan.h"
#include "Compile/Select/Select.h"
#include "IR/Dialect/Constants.h"

using namespace mlir;

namespace qopt::codegen {

/// The one with the fewest cycles for the whole problem, that fits the
/// registers.
TileShape chooseDirectTile(const Unit &unit, Operation *op) {
  const Target &target = unit.target;
  Contraction contraction(unit, op);
  const TiledProblem &problem = contraction.problem;
  const WeightLayout &layout = contraction.layout;
  int64_t allRows = problem.getTypicalRows();
  // Symbolic columns may be few, and the rest of a tile is then wasted.
  int64_t columns = problem.columns.getConstant().value_or(2 * target.lanes);
  bool flips = layout.flipsInput && layout.dot == DotKind::Native;
  std::optional<TapMap> map;
  if (problem.skipsPadding && problem.window && problem.window->isTabulated())
    map = problem.window->tabulate();

  TileShape best;
  double fewest = INFINITY;
  for (int64_t rows = 1; rows <= std::min(allRows, TileShape::maxRows);
       ++rows) {
    int64_t rowTiles = llvm::divideCeil(allRows, rows);
    int64_t visitedTaps = map ? TapTable(*map, rows, true).visitedTaps
                              : rowTiles * problem.taps.getStatic();
    for (int64_t vectors : llvm::seq_inclusive(1, 8)) {
      // With one row, each vector of weights is used as soon as it is loaded.
      int64_t held = rows == 1 ? 1 : vectors + layout.needsInputSums();
      if (layout.multipliesMatrices)
        held = llvm::divideCeil(rows, 2) + 1;
      if (contraction.countSums(rows, vectors) + held +
                  contraction.cost.spareRegisters + flips >
              target.registers ||
          (vectors - 1) * target.lanes >= columns)
        break;
      TileShape tile{rows, std::min(vectors * target.lanes, columns)};
      double cycles = llvm::divideCeil(columns, tile.width) *
                      (visitedTaps * contraction.estimateCycles(tile) +
                       rowTiles * (rows * (3.0 * vectors + 1) + 12));
      if (cycles < fewest) {
        fewest = cycles;
        best = tile;
      }
    }
  }
  return best;
}

TileShape chooseChannelwiseTile(const Unit &unit, Operation *op) {
  const Target &target = unit.target;
  TileShape tile{target.registers / 4, 2 * target.lanes};
  if (!isa<ConvOp>(op))
    tile = {4, 8 * target.lanes /
                   static_cast<int64_t>(getByteWidth(getCombinedType(op)))};
  else if (isConstant(op->getOperand(1)))
    tile = {target.registers / 8, 4 * target.lanes};

  TiledProblem problem = describeChannelwise(unit, op);
  int64_t columns = problem.columns.getConstant().value_or(2 * target.lanes);
  while (tile.width > 8 && columns % tile.width > 0 &&
         columns % (tile.width / 2) == 0)
    tile.width /= 2;
  return {std::min(problem.getTypicalRows(), tile.rows),
          std::min(columns, tile.width)};
}

/// The strip of pixels that computes the fewest twice.
TileShape chooseInterleavedTile(const Unit &unit, ConvOp op) {
  InterleavedLayout layout(op, unit.target);
  int64_t pixels = unit.getExtents(op)[2].getTypical();
  auto getCost = [&](int64_t strip) {
    return llvm::divideCeil(pixels, strip) * (strip + 1);
  };
  int64_t best = 1;
  for (int64_t strip = 2; strip <= std::min(pixels, layout.widestStrip);
       ++strip)
    if (getCost(strip) < getCost(best))
      best = strip;
  return {best, layout.channels.width};
}

TileShape chooseWinogradTile(const Unit &unit, ConvOp op) {
  bool isRoomy = unit.target.registers > 16;
  int64_t patches = multiply(WinogradPlan(unit, op, 1).grid).getTypical();
  TileShape best;
  int64_t lowest = INT64_MAX;
  // Fewer rows would not hide the latency of a dot product.
  for (int64_t rows = std::min<int64_t>(patches, isRoomy ? 5 : 4);
       rows <= (isRoomy ? WinogradPlan::maxRows : 6); ++rows) {
    WinogradPlan plan(unit, op, rows);
    // Transforming the weights for a block costs about as much as two patches.
    int64_t cost = plan.blocks.getTypical() * (plan.blockPatches + 2);
    if (cost <= lowest) {
      lowest = cost;
      best = plan.tile;
    }
  }
  return best;
}

} // namespace qopt::codegen
