#include "Compile/Select/Select.h"

#include "Compile/Forms/Sparse.h"
#include "Compile/Forms/WinogradPlan.h"
#include "IR/Dialect/Annotations.h"

#include "mlir/IR/Remarks.h"

using namespace mlir;

namespace qopt::codegen {

using enum KernelForm;

static bool isRectified(Value tensor) {
  while (isa_and_present<ObserveOp, ReshapeOp>(tensor.getDefiningOp()))
    tensor = tensor.getDefiningOp()->getOperand(0);
  if (auto producer = tensor.getDefiningOp<TailOpInterface>()) {
    if (producer.getTail().empty())
      return false;
    tensor = producer.getTail().front().getTerminator()->getOperand(0);
  }
  auto last = tensor.getDefiningOp<ElementwiseOp>();
  return last && last.getFunction() == Function::Relu;
}

static bool gainsFromSparse(const Unit &unit, ConvOp op) {
  // With fewer pixels, the time goes into reading weights.
  constexpr int64_t minPixels = 32;
  Extents output = unit.getExtents(op);
  return 2 * sparseSpan <= unit.target.lanes * unit.target.registers &&
         multiply(ArrayRef(output).drop_front().drop_back()).getTypical() >=
             minPixels &&
         isRectified(op.getInput());
}

static bool gainsFromWinograd(const Unit &unit, ConvOp op) {
  const Target &target = unit.target;
  // Without an instruction for pairs, a dot product of bytes is far ahead.
  if (!WinogradPlan::hasSuitableShape(unit, op) ||
      (target.dot == DotKind::Native && target.pairIntrinsic.empty()))
    return false;
  WinogradPlan plan(unit, op, chooseWinogradTile(unit, op).rows);
  int64_t kGroupSize = target.dot == DotKind::Widening ? 2 : 4;
  double direct = getDotCost(target.dot).cycles *
                  unit.countElements(op).getTypical() * op.getReductionDepth() /
                  (kGroupSize * target.lanes);
  // A native dot product runs the direct form at the peak. With 32 registers,
  // this one is measured to beat its estimate by more.
  double margin = 1;
  if (target.dot == DotKind::Native)
    margin = target.registers > 16 ? 0.8 : 1.25;
  return margin * plan.estimateCycles(target) <= direct;
}

static Choice choose(const Unit &unit, Operation *op) {
  if (auto conv = dyn_cast<ConvOp>(op)) {
    if (gainsFromSparse(unit, conv) && isPossible(unit, op, Sparse))
      return {Sparse, {1, sparseSpan}};
    if (gainsFromWinograd(unit, conv) && isPossible(unit, op, Winograd))
      return {Winograd, chooseWinogradTile(unit, conv)};
    if (isPossible(unit, op, Interleaved))
      return {Interleaved, chooseInterleavedTile(unit, conv)};
  }
  if (isPossible(unit, op, Channelwise))
    return {Channelwise, chooseChannelwiseTile(unit, op)};
  return {Direct, chooseDirectTile(unit, op)};
}

LogicalResult selectKernels(Unit &unit) {
  for (Operation &op : unit.getGraph()) {
    if (!isTiled(&op))
      continue;
    if (op.hasAttr(attr::kernel)) {
      if (failed(getChoice(unit, &op)))
        return failure();
      continue;
    }
    auto [form, tile] = choose(unit, &op);
    op.setAttr(attr::kernel,
               KernelAttr::get(op.getContext(), form, tile.rows, tile.width));
    remark::passed(op.getLoc(),
                   remark::RemarkOpts::name("Selected").category("qopt"))
        << remark::metric("form", stringifyKernelForm(form))
        << remark::metric("op", describe(&op))
        << remark::metric("rows", tile.rows)
        << remark::metric("columns", tile.width);
  }
  return success();
}

} // namespace qopt::codegen
