// JAX drops the axis that it reduces, and takes a variance as a difference of
// two means. These rewrites bring that to the form in which norms are
// recognized.

#include "IR/Dialect/Constants.h"
#include "IR/Dialect/GraphBuilder.h"
#include "Import/Prepare/Patterns.h"

using namespace mlir;

namespace qopt {
namespace {

using enum Function;

/// The reshape that gives `value`, if it only drops the axis of a statistic.
ReshapeOp matchSqueeze(Value value) {
  auto op = value.getDefiningOp<ReshapeOp>();
  ArrayRef<int64_t> source = op ? getShape(op.getInput()) : ArrayRef<int64_t>();
  return !source.empty() && source.back() == 1 &&
                 source.drop_back() == getShape(value) &&
                 !isConstant(op.getInput())
             ? op
             : ReshapeOp();
}

LogicalResult sinkSqueeze(ElementwiseOp op, PatternRewriter &rewriter) {
  if (!isFloatTensor(op))
    return rewriter.notifyMatchFailure(op, "not on floats");
  ReshapeOp squeeze;
  SmallVector<Value> operands;
  for (Value operand : op.getInputs()) {
    ReshapeOp own =
        getShape(operand) == getShape(op) ? matchSqueeze(operand) : ReshapeOp();
    if (!own && (getRank(operand) > 0 || !isConstant(operand)))
      return rewriter.notifyMatchFailure(op, "an operand is no statistic");
    squeeze = own ? own : squeeze;
    operands.push_back(own ? own.getInput() : operand);
  }
  if (!squeeze)
    return rewriter.notifyMatchFailure(op, "only on constants");
  Value kept = GraphBuilder(rewriter, op.getLoc())
                   .elementwise(op.getFunction(), operands, getElementType(op));
  rewriter.replaceOp(op,
                     cloneWithOperands(rewriter, squeeze, kept, op.getType()));
  return success();
}

LogicalResult dropIdleOp(ElementwiseOp op, PatternRewriter &rewriter) {
  Value kept;
  if (APInt truth; op.getFunction() == Select &&
                   matchPattern(op.getInputs()[0], m_ConstantInt(&truth)))
    kept = op.getInputs()[truth.isZero() ? 2 : 1];
  for (unsigned side : llvm::seq(op.getFunction() == Max ? 2 : 0))
    if (getFloatSplat(op.getInputs()[side]) == -INFINITY)
      kept = op.getInputs()[1 - side];
  if (!kept || kept.getType() != op.getType())
    return rewriter.notifyMatchFailure(op, "it changes something");
  rewriter.replaceOp(op, kept);
  return success();
}

/// `x`, if `value` combines each row of it.
Value matchRows(Value value, Combiner combiner) {
  auto op = value ? value.getDefiningOp<ReduceOp>() : ReduceOp();
  return op && op.getCombiner() == combiner && op.getTail().empty() &&
                 op.getAxes() == ArrayRef(getRank(op) - 1)
             ? op.getInput()
             : Value();
}

Value matchSquare(Value value) {
  ElementwiseOp op = matchFunction(value, Mul);
  return op && llvm::all_equal(op.getInputs()) ? op.getInputs()[0] : Value();
}

LogicalResult centerVariance(ElementwiseOp op, PatternRewriter &rewriter) {
  Value mean =
      op.getFunction() == Sub ? matchSquare(op.getInputs()[1]) : Value();
  Value x = matchRows(mean, Combiner::Mean);
  if (!x || matchSquare(matchRows(op.getInputs()[0], Combiner::Mean)) != x)
    return rewriter.notifyMatchFailure(op,
                                       "not a mean square less a squared mean");
  GraphBuilder graph(rewriter, op.getLoc());
  Value centered = graph.elementwise(Sub, {x, mean});
  replaceKeepingType(rewriter, op,
                     graph.reduce(Combiner::Mean,
                                  graph.elementwise(Mul, {centered, centered}),
                                  getRank(x) - 1));
  return success();
}

LogicalResult unguardVariance(ElementwiseOp op, PatternRewriter &rewriter) {
  if (op.getFunction() != Relu ||
      !matchSquare(matchRows(op.getInputs()[0], Combiner::Mean)))
    return rewriter.notifyMatchFailure(op, "not the ReLU of a mean square");
  rewriter.replaceOp(op, op.getInputs()[0]);
  return success();
}

/// `x * (1 / deviation * gain)` becomes `x * (1 / deviation) * gain`.
LogicalResult separateGain(ElementwiseOp op, PatternRewriter &rewriter) {
  ElementwiseOp factor = op.getFunction() == Mul
                             ? matchFunction(op.getInputs()[1], Mul)
                             : ElementwiseOp();
  ElementwiseOp inverse =
      matchFunction(factor ? factor.getInputs()[0] : Value(), Div);
  if (!inverse || !isOnTensors(op) || !factor->hasOneUse() ||
      !matchFunction(inverse.getInputs()[1], Sqrt) || getRank(inverse) == 0 ||
      getShape(inverse).back() != 1)
    return rewriter.notifyMatchFailure(op, "no gain on an inverse deviation");
  GraphBuilder graph(rewriter, op.getLoc());
  Value normal = graph.elementwise(Mul, {op.getInputs()[0], inverse});
  replaceKeepingType(rewriter, op,
                     graph.elementwise(Mul, {normal, factor.getInputs()[1]}));
  return success();
}

LogicalResult uncenterSoftmax(SoftmaxOp op, PatternRewriter &rewriter) {
  ElementwiseOp difference = matchFunction(op.getInput(), Sub);
  if (!difference || matchRows(difference.getInputs()[1], Combiner::Max) !=
                         difference.getInputs()[0])
    return rewriter.notifyMatchFailure(op, "not of x less its maximum");
  rewriter.modifyOpInPlace(
      op, [&] { op.getInputMutable().assign(difference.getInputs()[0]); });
  return success();
}

/// A layer that gives several heads adds its bias after they are split.
LogicalResult hoistBias(ElementwiseOp op, PatternRewriter &rewriter) {
  auto split = op.getFunction() == Add && isFloatTensor(op)
                   ? op.getInputs()[0].getDefiningOp<ReshapeOp>()
                   : ReshapeOp();
  auto layer = split ? split.getInput().getDefiningOp<MatMulOp>() : MatMulOp();
  Value bias = op.getInputs().back();
  if (!layer || !split->hasOneUse() || !layer->hasOneUse() ||
      !isConstant(bias) || split.getType() != op.getType() ||
      variesOnlyByChannel(getShape(bias)))
    return rewriter.notifyMatchFailure(op, "no bias on the heads of a layer");
  ArrayRef<int64_t> heads =
      getShape(bias).drop_while([](int64_t size) { return size == 1; });
  if (getShape(op).take_back(heads.size()) != heads ||
      countElements(heads) != getShape(layer).back())
    return rewriter.notifyMatchFailure(op,
                                       "it is not one value for each output");
  GraphBuilder graph(rewriter, op.getLoc());
  Value sum = graph.elementwise(Add, {layer, graph.reshape(bias, Shape{-1})});
  rewriter.replaceOp(op, cloneWithOperands(rewriter, split, sum, op.getType()));
  return success();
}

} // namespace

void populateRowStatisticsPatterns(RewritePatternSet &patterns) {
  for (auto *pattern : {sinkSqueeze, dropIdleOp, centerVariance,
                        unguardVariance, separateGain, hoistBias})
    patterns.add(pattern, /*benefit=*/3);
  patterns.add(uncenterSoftmax);
}

} // namespace qopt
