#include "Compile/Forms/BlockLayout.h"

#include "IR/Dialect/Blocks.h"

namespace qopt::codegen {

BlockLayout::BlockLayout(BlocksAttr weights)
    : rows(weights.getRows()),
      blocks(weights.getDepth() / weights.getBlockSize()),
      blockSize(weights.getBlockSize()), bits(weights.getBits()),
      hasNarrowScales(
          weights.getQuantizedType().getScales().getElementType().isBF16()),
      hasZeroPoints(!canCenter(readZeroPoints(weights), bits)) {}

mlir::RankedTensorType getPackedType(BlocksAttr weights) {
  BlockLayout layout(weights);
  return mlir::RankedTensorType::get(
      {layout.countPanels(), layout.getPanelBytes()},
      mlir::IntegerType::get(weights.getContext(), 8));
}

TileShape chooseBlockTile(const Target &target) {
  if (target.registers > 16) {
    constexpr int64_t sums = 24;
    int64_t vectors = target.lanes < 8 ? 4 : 2;
    return {sums / vectors, vectors * target.lanes};
  }
  return {target.dot == DotKind::Native ? 5 : 4, 2 * target.lanes};
}

} // namespace qopt::codegen
