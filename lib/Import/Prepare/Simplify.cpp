#include "Import/Prepare/Patterns.h"
#include "Import/Prepare/SiteMarkers.h"

using namespace mlir;

namespace qopt {
namespace {

LogicalResult replaceGlobalPool(PoolOp op, PatternRewriter &rewriter) {
  ArrayRef<int64_t> spatial = getShape(op.getInput()).drop_front().drop_back();
  if (!op.getTail().empty() || op.getWindow() != spatial || hasPadding(op))
    return rewriter.notifyMatchFailure(op, "the window is not the whole image");
  Shape axes = llvm::to_vector(llvm::seq<int64_t>(1, 1 + std::ssize(spatial)));
  GraphBuilder graph(rewriter, op.getLoc());
  replaceKeepingType(rewriter, op,
                     graph.reduce(op.getCombiner(), op.getInput(), axes));
  return success();
}

/// TOSA reduces one axis at a time.
LogicalResult mergeReductions(ReduceOp op, PatternRewriter &rewriter) {
  auto inner = op.getInput().getDefiningOp<ReduceOp>();
  if (!inner || !inner->hasOneUse() || !op.getTail().empty() ||
      !inner.getTail().empty() || inner.getCombiner() != op.getCombiner())
    return rewriter.notifyMatchFailure(op, "does not follow a like reduction");
  ArrayRef<int64_t> first = inner.getAxes();
  ArrayRef<int64_t> second = op.getAxes();
  if (first.back() + 1 != second.front() && second.back() + 1 != first.front())
    return rewriter.notifyMatchFailure(op, "the axes are not adjacent");
  Shape axes(first);
  llvm::append_range(axes, second);
  GraphBuilder graph(rewriter, op.getLoc());
  replaceKeepingType(rewriter, op,
                     graph.reduce(op.getCombiner(), inner.getInput(), axes));
  return success();
}

/// TOSA gives the weight of a linear layer a batch axis of 1.
LogicalResult squeezeWeight(MatMulOp op, PatternRewriter &rewriter) {
  ArrayRef<int64_t> shape = getShape(op.getWeight());
  Value stored = op.getWeight();
  if (Operation *wrapper = stored.getDefiningOp();
      isa_and_nonnull<DequantizeOp>(wrapper) || SiteMarker::of(wrapper))
    stored = wrapper->getOperand(0);
  if (shape.size() == 2 || std::ssize(shape) > getRank(op.getInput()) ||
      !op.getTail().empty() || !isConstant(stored) ||
      countElements(shape.drop_back(2)) != 1)
    return rewriter.notifyMatchFailure(op, "no idle axes on a constant weight");
  Value weight = GraphBuilder(rewriter, op.getLoc())
                     .reshape(op.getWeight(), shape.take_back(2));
  rewriter.modifyOpInPlace(op, [&] { op.getWeightMutable().assign(weight); });
  return success();
}

LogicalResult expandSmallPower(ElementwiseOp op, PatternRewriter &rewriter) {
  if (op.getFunction() != Function::Pow || !isOnTensors(op))
    return rewriter.notifyMatchFailure(op, "not a power");
  Value x = op.getInputs()[0];
  std::optional<float> exponent = getFloatSplat(op.getInputs()[1]);
  if ((exponent != 2.0F && exponent != 3.0F) || x.getType() != op.getType())
    return rewriter.notifyMatchFailure(op, "not a square or a cube");
  GraphBuilder graph(rewriter, op.getLoc());
  Value power = graph.elementwise(Function::Mul, {x, x});
  if (exponent == 3.0F)
    power = graph.elementwise(Function::Mul, {power, x});
  replaceKeepingType(rewriter, op, power);
  return success();
}

/// Elementwise ops broadcast by themselves, and see a uniform constant best
/// when it has rank 0.
LogicalResult shrinkOperand(ElementwiseOp op, PatternRewriter &rewriter) {
  if (!isOnTensors(op))
    return rewriter.notifyMatchFailure(op, "inside an epilogue");
  for (OpOperand &operand : op->getOpOperands()) {
    Value value = operand.get();
    bool anotherFills =
        llvm::any_of(op->getOpOperands(), [&](OpOperand &other) {
          return &other != &operand && getShape(other.get()) == getShape(op) &&
                 !isConstant(other.get());
        });
    if (!anotherFills || getRank(value) == 0)
      continue;
    Value smaller;
    if (auto broadcast = value.getDefiningOp<BroadcastOp>();
        broadcast && broadcast.getType().hasStaticShape())
      smaller = broadcast.getInput();
    else if (std::optional<float> splat = getFloatSplat(value))
      smaller = GraphBuilder(rewriter, value.getLoc()).scalar(*splat);
    if (!smaller)
      continue;
    rewriter.modifyOpInPlace(op, [&] { operand.set(smaller); });
    return success();
  }
  return rewriter.notifyMatchFailure(op, "no operand is needlessly large");
}

} // namespace

void populateSimplificationPatterns(RewritePatternSet &patterns) {
  patterns.add(replaceGlobalPool);
  patterns.add(mergeReductions);
  patterns.add(squeezeWeight);
  patterns.add(expandSmallPower);
  patterns.add(shrinkOperand, /*benefit=*/2);
}

} // namespace qopt
