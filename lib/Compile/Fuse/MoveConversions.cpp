#include "Compile/Fuse/MoveConversions.h"

#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Codes.h"
#include "IR/Dialect/GraphBuilder.h"

using namespace mlir;

namespace qopt {
namespace {

bool movesElements(Operation *op) {
  return isa_and_nonnull<GraphOpInterface>(op) &&
         getRole(op) == Role::Movement && !op->hasAttr(attr::requested);
}

/// A copy of `op` that reads `codes` and gives codes of the same type.
Value moveCodes(PatternRewriter &rewriter, Operation *op, ValueRange codes) {
  Value moved = cloneWithOperands(
      rewriter, op, codes,
      getTensorType(op->getResult(0)).clone(getElementType(codes.front())));
  moved.getDefiningOp()->removeAttr(attr::floatReason);
  return moved;
}

LogicalResult cancelRoundTrip(QuantizeOp op, PatternRewriter &rewriter) {
  auto dequantize = op.getInput().getDefiningOp<DequantizeOp>();
  if (!dequantize || dequantize.getInput().getType() != op.getType() ||
      Quantization::of(op.getResult()).type == CodeType::I32)
    return rewriter.notifyMatchFailure(op, "the codes may change");
  rewriter.replaceOp(op, dequantize.getInput());
  return success();
}

LogicalResult hoistQuantize(QuantizeOp op, PatternRewriter &rewriter) {
  // An op that selects would leave more to quantize above it than below.
  Operation *producer = op.getInput().getDefiningOp();
  if (!isa_and_nonnull<ReshapeOp, TransposeOp, PadOp, ConcatOp>(producer) ||
      !movesElements(producer) || !producer->hasOneUse() ||
      !isPerTensorCode(op.getType()))
    return rewriter.notifyMatchFailure(op,
                                       "does not follow a change of layout");
  GraphBuilder graph(rewriter, op.getLoc());
  SmallVector<Value> codes;
  for (OpOperand *operand : getDataOperands(producer))
    codes.push_back(graph.quantize(
        operand->get(), getElementType(op.getResult()), op.getDivide()));
  replaceKeepingType(rewriter, op, moveCodes(rewriter, producer, codes));
  return success();
}

struct SinkDequantize : OpInterfaceRewritePattern<GraphOpInterface> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(GraphOpInterface op,
                                PatternRewriter &rewriter) const override {
    if (!movesElements(op))
      return rewriter.notifyMatchFailure(op, "computes new values");
    SmallVector<Value> codes;
    for (OpOperand *operand : getDataOperands(op)) {
      auto dequantize = operand->get().getDefiningOp<DequantizeOp>();
      if (!dequantize || !isPerTensorCode(dequantize.getInput().getType()))
        return rewriter.notifyMatchFailure(op, "an operand is not codes");
      codes.push_back(dequantize.getInput());
    }
    if (!llvm::all_equal(llvm::map_range(codes, getElementType)))
      return rewriter.notifyMatchFailure(op, "the scales differ");
    GraphBuilder graph(rewriter, op->getOperand(0).getLoc());
    replaceKeepingType(rewriter, op,
                       graph.dequantize(moveCodes(rewriter, op, codes)));
    return success();
  }
};

/// Codes with scales that are found at run time are transposed apart from them.
LogicalResult transposeScaledCodes(TransposeOp op, PatternRewriter &rewriter) {
  auto product = op.getInput().getDefiningOp<ElementwiseOp>();
  if (!product || product.getFunction() != Function::Mul ||
      !product->hasAttr(attr::sharing) ||
      !product.getInputs()[0].getDefiningOp<DequantizeOp>() ||
      getRank(product.getInputs()[1]) != getRank(op))
    return rewriter.notifyMatchFailure(op, "not on dynamically scaled codes");
  GraphBuilder graph(rewriter, op.getLoc());
  auto factors = llvm::map_to_vector(product.getInputs(), [&](Value factor) {
    return graph.transpose(factor, op.getPermutation());
  });
  replaceKeepingType(rewriter, op, graph.elementwise(Function::Mul, factors));
  return success();
}

/// A table with a scale for each row gives up its codes and its scales apart.
LogicalResult gatherRowsOfCodes(GatherOp op, PatternRewriter &rewriter) {
  auto dequantize = op.getInput().getDefiningOp<DequantizeOp>();
  if (!dequantize)
    return rewriter.notifyMatchFailure(op, "the table is not codes");
  Quantization table = Quantization::of(dequantize.getInput());
  if (table.axis != op.getAxis() || table.type == CodeType::I32 ||
      !llvm::all_of(table.params, [&](QParams row) {
        return row.zeroPoint == table.params[0].zeroPoint;
      }))
    return rewriter.notifyMatchFailure(op, "not one scale for each row");

  GraphBuilder graph(rewriter, op.getLoc());
  Shape shape(getRank(op.getInput()), 1);
  shape[op.getAxis()] = std::ssize(table.params);
  Value scales = createFloatConstant(
      rewriter, op.getLoc(), shape,
      llvm::map_to_vector(table.params, [](QParams row) { return row.scale; }));
  Quantization unitScale{
      table.type, table.codes, {{1, table.params[0].zeroPoint}}};
  Value codes = graph.bitcast(dequantize.getInput(),
                              unitScale.getElementType(op.getContext()));
  auto gather = [&](Value from) {
    return graph.gather(from, op.getIndices(), op.getAxis());
  };
  Value rows = graph.dequantize(gather(codes));
  replaceKeepingType(rewriter, op,
                     graph.elementwise(Function::Mul, {rows, gather(scales)}));
  return success();
}

} // namespace

void populateMoveConversionPatterns(RewritePatternSet &patterns) {
  patterns.add(cancelRoundTrip);
  patterns.add(hoistQuantize);
  patterns.add(gatherRowsOfCodes);
  patterns.add(transposeScaledCodes);
  patterns.add<SinkDequantize>(patterns.getContext());
}

} // namespace qopt
