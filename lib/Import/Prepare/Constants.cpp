#include "IR/Interpreter/Interpreter.h"
#include "Import/Prepare/Patterns.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace qopt {
namespace {

/// Folding may grow a model by this many elements an op.
constexpr int64_t maxGrowth = 1 << 16;

struct FoldConstant : OpInterfaceRewritePattern<GraphOpInterface> {
  using OpInterfaceRewritePattern::OpInterfaceRewritePattern;

  LogicalResult matchAndRewrite(GraphOpInterface op,
                                PatternRewriter &rewriter) const override {
    Value result = op->getResult(0);
    auto type = dyn_cast<RankedTensorType>(result.getType());
    if (!type || !type.hasStaticShape() ||
        isa<DequantizeOp, ObserveOp, BlockGatherOp>(op))
      return rewriter.notifyMatchFailure(op, "must stay in the graph");
    int64_t stored = 0;
    for (Value operand : op->getOperands()) {
      if (!isa<TensorType>(operand.getType()))
        continue;
      if (!isConstant(operand))
        return rewriter.notifyMatchFailure(op, "an operand is not constant");
      stored += getTensorType(operand).getNumElements();
    }
    if (type.getNumElements() > stored + maxGrowth)
      return rewriter.notifyMatchFailure(op, "the result is much larger");
    std::optional<Tensor> contents = evaluateConstant(result);
    if (!contents)
      return rewriter.notifyMatchFailure(op, "cannot be evaluated");
    rewriter.replaceOp(op, createConstant(rewriter, op.getLoc(), *contents,
                                          type.getElementType()));
    return success();
  }
};

/// Moves the channel axis of `quantization` as `op` moves the elements.
LogicalResult followChannels(TransposeOp op, Quantization &quantization) {
  quantization.axis =
      invertPermutationVector(op.getPermutation())[*quantization.axis];
  return success();
}

LogicalResult followChannels(SliceOp op, Quantization &quantization) {
  return success(std::cmp_not_equal(*quantization.axis, op.getAxis()));
}

LogicalResult followChannels(ReshapeOp op, Quantization &quantization) {
  // The channels must lead one axis of the result, which may absorb later ones.
  int64_t outer =
      countElements(getShape(op.getInput()).take_front(*quantization.axis));
  int64_t channels = std::ssize(quantization.params);
  ArrayRef<int64_t> shape = getShape(op);
  for (auto [axis, size] : llvm::enumerate(shape)) {
    if (countElements(shape.take_front(axis)) != outer || size % channels)
      continue;
    SmallVector<QParams, 1> repeated;
    for (QParams channel : quantization.params)
      repeated.append(size / channels, channel);
    quantization.params = std::move(repeated);
    quantization.axis = axis;
    return success();
  }
  return failure();
}

/// Applies a change of layout to the codes of a quantized constant.
template <typename Op>
LogicalResult moveQuantizedConstant(Op op, PatternRewriter &rewriter) {
  auto dequantize = op.getInput().template getDefiningOp<DequantizeOp>();
  if (!dequantize || !isConstant(dequantize.getInput()) ||
      op->getNumOperands() != 1 || !op.getType().hasStaticShape())
    return rewriter.notifyMatchFailure(op, "not on a quantized constant");
  Value codes = dequantize.getInput();
  Quantization quantization = Quantization::of(codes);
  if (quantization.axis && failed(followChannels(op, quantization)))
    return rewriter.notifyMatchFailure(op, "would mix the channels");

  GraphBuilder graph(rewriter, op.getLoc());
  Type integer = withoutCodes(getElementType(codes));
  Value moved = cloneWithOperands(rewriter, op, graph.bitcast(codes, integer),
                                  op.getType().clone(integer));
  // Folded at once, or a layout pattern could sink the op back down.
  Value folded = graph.constant(*evaluateConstant(moved),
                                quantization.getElementType(op.getContext()));
  rewriter.replaceOp(op, graph.dequantize(folded));
  return success();
}

} // namespace

void populateConstantPatterns(RewritePatternSet &patterns) {
  patterns.add<FoldConstant>(patterns.getContext(), /*benefit=*/3);
  patterns.add(moveQuantizedConstant<TransposeOp>, /*benefit=*/2);
  patterns.add(moveQuantizedConstant<ReshapeOp>, /*benefit=*/2);
  patterns.add(moveQuantizedConstant<SliceOp>, /*benefit=*/2);
}

} // namespace qopt
