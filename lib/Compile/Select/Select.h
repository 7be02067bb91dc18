// Chooses the form and the tile of each kernel, by models of their cost. Every
// choice gives the same bytes.

#ifndef QOPT_COMPILE_SELECT_SELECT_H
#define QOPT_COMPILE_SELECT_SELECT_H

#include "Compile/Forms/Choice.h"

namespace qopt::codegen {

/// Does the work of `--qopt-select-kernels`.
mlir::LogicalResult selectKernels(Unit &unit);

TileShape chooseDirectTile(const Unit &unit, mlir::Operation *op);
TileShape chooseChannelwiseTile(const Unit &unit, mlir::Operation *op);
TileShape chooseInterleavedTile(const Unit &unit, ConvOp op);
/// The op must have a suitable shape.
TileShape chooseWinogradTile(const Unit &unit, ConvOp op);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_SELECT_SELECT_H
