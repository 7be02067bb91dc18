// The gradients of ops that only move elements.

#include "Train/Autodiff/Rules.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace qopt::autodiff {

Value derive(Backward &graph, ReshapeOp op) {
  return graph.reshape(graph.gradient, getShape(op.getInput()));
}

Value derive(Backward &graph, TransposeOp op) {
  return graph.transpose(graph.gradient,
                         invertPermutationVector(op.getPermutation()));
}

Value derive(Backward &graph, PadOp op) {
  Value gradient = graph.gradient;
  for (auto [axis, size] : llvm::enumerate(getShape(op.getInput())))
    if (size != getShape(op)[axis])
      gradient = graph.cut(gradient, axis, op.getPadding()[axis], size);
  return gradient;
}

Value derive(Backward &graph, SliceOp op) {
  int64_t axis = op.getAxis();
  OpFoldResult first =
      getMixedValues(op.getStaticSizes(), op.getSizes(), graph.getBuilder())[0];
  Type integer = graph.getBuilder().getI64Type();
  auto iota = [&](OpFoldResult from, int64_t count) {
    return graph.iota(from, graph.getBuilder().getIndexAttr(count));
  };
  Value counts = iota(graph.getBuilder().getIndexAttr(0), getShape(op)[axis]);
  Value offsets = graph.multiply(counts, graph.scalar(op.getStep(), integer));
  Value indices = graph.elementwise(Function::Add, {iota(first, 1), offsets});
  return graph.gatherGrad(graph.gradient, indices, axis,
                          getShape(op.getInput())[axis]);
}

Value derive(Backward &graph, GatherOp op) {
  return graph.gatherGrad(graph.gradient, op.getIndices(), op.getAxis(),
                          getShape(op.getInput())[op.getAxis()]);
}

Value derive(Backward &graph, ConcatOp op, unsigned operand) {
  int64_t axis = op.getAxis();
  int64_t first = 0;
  for (Value earlier : op.getInputs().take_front(operand))
    first += getShape(earlier)[axis];
  return graph.cut(graph.gradient, axis, first,
                   getShape(op.getInputs()[operand])[axis]);
}

} // namespace qopt::autodiff
