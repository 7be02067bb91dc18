#include "Compile/Forms/Choice.h"

#include "Compile/Forms/Channelwise.h"
#include "Compile/Forms/RowChain.h"
#include "Compile/Forms/Sparse.h"
#include "Compile/Forms/WinogradPlan.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Constants.h"

using namespace mlir;

namespace qopt::codegen {

using enum KernelForm;

bool isTiled(Operation *op) {
  return isa<ConvOp, MatMulOp, PoolOp, ReduceOp>(op) && !reducesRows(op);
}

bool isPossible(const Unit &unit, Operation *op, KernelForm form) {
  auto conv = dyn_cast<ConvOp>(op);
  switch (form) {
  case Direct:
    return isa<ConvOp, MatMulOp>(op);
  case Winograd:
    return conv && WinogradPlan::isPossible(unit, conv);
  case Sparse:
    return conv && canSkipZeros(unit, conv);
  case Channelwise:
    return conv ? isDepthwise(conv) && (isConstant(conv.getWeight()) ||
                                        isFloatTensor(conv.getWeight()))
                : isTiled(op) && !isa<MatMulOp>(op);
  case Interleaved:
    return conv && InterleavedLayout::isPossible(conv);
  case Magnitude:
    return isa<ReduceOp>(op) && cutMagnitudeSearch(unit, cast<ReduceOp>(op));
  }
  return false;
}

static bool fits(const Unit &unit, Operation *op, const Choice &choice) {
  auto [rows, width] = choice.tile;
  if (rows < 1 || width < 1)
    return false;
  if (choice.form == Magnitude)
    return true;
  if (choice.form == Winograd)
    return rows <= WinogradPlan::maxRows &&
           width == WinogradPlan::tileVectors * unit.target.lanes;
  if (choice.form == Sparse)
    return rows == 1 && width == sparseSpan;
  if (choice.form == Interleaved) {
    InterleavedLayout layout(cast<ConvOp>(op), unit.target);
    return rows <= layout.widestStrip && width == layout.channels.width &&
           unit.getExtents(op->getResult(0))[2].isLess(rows) != 1;
  }
  TiledProblem problem = choice.form == Direct ? Contraction(unit, op).problem
                                               : describeChannelwise(unit, op);
  return rows <= TileShape::maxRows && width <= 8 * unit.target.lanes &&
         problem.rows.isLess(rows) != 1 && problem.columns.isLess(width) != 1;
}

FailureOr<Choice> getChoice(const Unit &unit, Operation *op) {
  auto kernel = op->getAttrOfType<KernelAttr>(attr::kernel);
  if (!kernel)
    return emitError(op->getLoc(), describe(op))
           << " has no kernel; run --qopt-select-kernels first";
  Choice choice{kernel.getForm(), {kernel.getRows(), kernel.getColumns()}};
  if (!isPossible(unit, op, choice.form) || !fits(unit, op, choice))
    return emitError(op->getLoc(), describe(op))
           << " cannot have " << kernel << " on '" << unit.target.name << "'";
  return choice;
}

RankedTensorType getPackedType(const Unit &unit, Operation *op,
                               const Choice &choice) {
  if (!isa<ConvOp, MatMulOp>(op) || !isConstant(op->getOperand(1)))
    return {};
  auto conv = dyn_cast<ConvOp>(op);
  Builder builder(op);
  bool isInteger = holdsCodes(op->getOperand(0));
  Type word = isInteger ? Type(builder.getI32Type()) : builder.getF32Type();
  if (choice.form == Winograd)
    return RankedTensorType::get(
        WinogradPlan(unit, conv, choice.tile.rows).getPackedShape(),
        builder.getI8Type());
  if (choice.form == Channelwise)
    return RankedTensorType::get(
        {isInteger + conv.getReductionDepth(), getShape(conv.getWeight())[0]},
        word);
  if (choice.form == Interleaved) {
    InterleavedLayout layout(conv, unit.target);
    return RankedTensorType::get(
        {layout.channels.count.getStatic(), layout.getTileWords()}, word);
  }
  WeightLayout layout = choice.form == Sparse
                            ? getSparseLayout(conv)
                            : Contraction(unit, op, choice.tile).layout;
  return RankedTensorType::get(getStaticSizes(layout.getPackedShape()), word);
}

} // namespace qopt::codegen
