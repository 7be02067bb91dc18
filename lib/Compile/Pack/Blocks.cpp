#include "IR/Dialect/Blocks.h"

#include "Compile/Pack/Packers.h"

#include "llvm/Support/Endian.h"

namespace qopt::codegen {

static void packBlock(const BlockLayout &layout, const BlockMatrix &matrix,
                      int64_t block, int64_t lane, char *record) {
  using namespace llvm::support::endian;
  auto scale = llvm::bit_cast<uint32_t>(matrix.scales[block]);
  if (layout.hasNarrowScales)
    write16le(record + 2 * lane, scale >> 16);
  else
    write32le(record + 4 * lane, scale);
  if (layout.hasZeroPoints)
    record[layout.getScalesEnd() + lane] =
        static_cast<char>(matrix.zeroPoints[block]);

  char *word = record + layout.getCodesStart() + 4 * lane;
  for (int64_t first = block * layout.blockSize, end = first + layout.blockSize;
       first < end; first += layout.getCodesPerWord()) {
    for (int64_t i = 0; i < 4; ++i)
      word[i] = static_cast<char>(
          matrix.getCode(first + i) |
          (layout.bits == 4 ? matrix.getCode(first + 4 + i) << 4 : 0));
    word += 4 * BlockLayout::panelWidth;
  }
}

void packBlocks(const BlockLayout &layout, BlocksAttr weights, char *bytes) {
  BlockMatrix matrix = readBlocks(weights);
  matrix.center();
  for (int64_t row : llvm::seq(layout.rows)) {
    char *panel =
        bytes + row / BlockLayout::panelWidth * layout.getPanelBytes();
    for (int64_t number : llvm::seq(layout.blocks))
      packBlock(layout, matrix, row * layout.blocks + number,
                row % BlockLayout::panelWidth,
                panel + number * layout.getRecordBytes());
  }
}

} // namespace qopt::codegen
