// How block-wise weights lie for their kernels. It is the same on every target,
// and for a matmul as for a gather, so a library holds a tied table once.

#ifndef QOPT_COMPILE_FORMS_BLOCKLAYOUT_H
#define QOPT_COMPILE_FORMS_BLOCKLAYOUT_H

#include "Base/Target/Target.h"
#include "Compile/Forms/TiledProblem.h"
#include "qopt/Dialect/Qopt.h"

namespace qopt::codegen {

/// The rows of the weights are cut into panels, and a panel is one record for
/// each block. A record holds the scales of the panel's rows, then their zero
/// points if those vary, and then words of codes: the first word of each row,
/// the second of each, and so on. A word of 4-bit codes has four neighbours in
/// the low halves of its bytes, and the next four in the high halves.
struct BlockLayout {
  static constexpr int64_t panelWidth = 32;
  static constexpr int64_t lineBytes = 64;

  explicit BlockLayout(BlocksAttr weights);

  int64_t countPanels() const { return llvm::divideCeil(rows, panelWidth); }
  int64_t getCodesPerWord() const { return 32 / bits; }
  int64_t getScalesEnd() const {
    return panelWidth * (hasNarrowScales ? 2 : 4);
  }
  int64_t getCodesStart() const {
    return getScalesEnd() + (hasZeroPoints ? lineBytes : 0);
  }
  int64_t getRecordBytes() const {
    return getCodesStart() + panelWidth * blockSize * bits / 8;
  }
  int64_t getPanelBytes() const { return blocks * getRecordBytes(); }
  int getMiddleCode() const { return 1 << (bits - 1); }

  int64_t rows;
  int64_t blocks;
  int64_t blockSize;
  int64_t bits;
  bool hasNarrowScales;
  /// If not, the middle code stands for 0, and a scale may be negative.
  bool hasZeroPoints;
};

/// The type of `qopt.packed` for these weights.
mlir::RankedTensorType getPackedType(BlocksAttr weights);

/// The tile of a matmul that has at least as many rows as this gives.
TileShape chooseBlockTile(const Target &target);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_FORMS_BLOCKLAYOUT_H
