// The packer of each form. It fills `bytes`, which are zeros.

#ifndef QOPT_COMPILE_PACK_PACKERS_H
#define QOPT_COMPILE_PACK_PACKERS_H

#include "Compile/Forms/BlockLayout.h"
#include "Compile/Forms/Channelwise.h"
#include "Compile/Forms/WinogradPlan.h"

namespace qopt::codegen {

void packBlocks(const BlockLayout &layout, BlocksAttr weights, char *bytes);
void packDirect(const WeightLayout &layout, mlir::Value weights, char *bytes);
void packWinograd(const WinogradPlan &plan, mlir::Value weights, char *bytes);
void packDepthwise(const DepthwiseLayout &layout, mlir::Value weights,
                   char *bytes);
void packInterleaved(const InterleavedLayout &layout, mlir::Value weights,
                     char *bytes);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_PACK_PACKERS_H
