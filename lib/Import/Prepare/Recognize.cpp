#include "Import/Prepare/Patterns.h"

#include "IR/Dialect/Annotations.h"

#include <cmath>

using namespace mlir;

namespace qopt {
namespace {

ReduceOp matchReduce(Value value, Combiner combiner) {
  auto op = value ? value.getDefiningOp<ReduceOp>() : ReduceOp();
  return op && op.getCombiner() == combiner && op.getTail().empty()
             ? op
             : ReduceOp();
}

Value matchUnary(Value value, Function function) {
  ElementwiseOp op = matchFunction(value, function);
  return op ? op.getInputs()[0] : Value();
}

/// The ways to read `op` as a numerator and a denominator: `a / b`, or
/// `a * (1 / b)` in either order.
SmallVector<std::pair<Value, Value>, 2> matchQuotient(ElementwiseOp op) {
  SmallVector<std::pair<Value, Value>, 2> ways;
  if (!isFloatTensor(op))
    return ways;
  if (op.getFunction() == Function::Div)
    ways.emplace_back(op.getInputs()[0], op.getInputs()[1]);
  if (op.getFunction() != Function::Mul)
    return ways;
  for (unsigned side : {0, 1}) {
    ElementwiseOp inverse = matchFunction(op.getInputs()[side], Function::Div);
    if (inverse && getFloatSplat(inverse.getInputs()[0]) == 1.0F)
      ways.emplace_back(op.getInputs()[1 - side], inverse.getInputs()[1]);
  }
  return ways;
}

/// For a commutative `op` on a uniform constant: the other operand, and that.
std::optional<std::pair<Value, float>> matchWithSplat(ElementwiseOp op) {
  for (unsigned side : {1, 0})
    if (std::optional<float> splat = getFloatSplat(op.getInputs()[side]))
      return std::pair(op.getInputs()[1 - side], *splat);
  return std::nullopt;
}

/// The number of elements in each of the sums that `sum` holds, if they are all
/// of one size.
std::optional<int64_t> countSummed(Value sum) {
  if (ReduceOp reduce = matchReduce(sum, Combiner::Sum))
    return multiplySizes(
        getShape(reduce.getInput())
            .slice(reduce.getAxes()[0], reduce.getAxes().size()));
  auto pool = sum.getDefiningOp<PoolOp>();
  if (pool && pool.getCombiner() == Combiner::Sum && pool.getTail().empty() &&
      !hasPadding(pool))
    return countElements(pool.getWindow());
  return std::nullopt;
}

LogicalResult recognizeMean(ElementwiseOp op, PatternRewriter &rewriter) {
  bool divides = op.getFunction() == Function::Div;
  if (!isFloatTensor(op) || (!divides && op.getFunction() != Function::Mul))
    return rewriter.notifyMatchFailure(op, "not a product or a quotient");
  auto scaled = matchWithSplat(op);
  if (!scaled || (divides && scaled->first != op.getInputs()[0]))
    return rewriter.notifyMatchFailure(op, "not by a constant");
  auto [sum, constant] = *scaled;
  std::optional<int64_t> count = countSummed(sum);
  double divisor = divides ? constant : 1.0 / constant;
  if (!count || *count <= 0 || sum.getType() != op.getType() ||
      !sum.hasOneUse() || !(std::abs(divisor / *count - 1) < 1e-6))
    return rewriter.notifyMatchFailure(op, "not a sum over its count");
  Operation *producer = sum.getDefiningOp();
  rewriter.modifyOpInPlace(producer, [&] {
    if (auto pool = dyn_cast<PoolOp>(producer))
      pool.setCombiner(Combiner::Mean);
    else
      cast<ReduceOp>(producer).setCombiner(Combiner::Mean);
  });
  rewriter.replaceOp(op, sum);
  return success();
}

/// For `value = x - combine(x)` over `axes`, gives `x`.
Value matchCentered(Value value, Combiner combiner, ArrayRef<int64_t> axes) {
  ElementwiseOp difference = matchFunction(value, Function::Sub);
  if (!difference)
    return {};
  Value x = difference.getInputs()[0];
  ReduceOp center = matchReduce(difference.getInputs()[1], combiner);
  return center && center.getInput() == x && center.getAxes() == axes ? x
                                                                      : Value();
}

LogicalResult recognizeSoftmax(ElementwiseOp op, PatternRewriter &rewriter) {
  for (auto [powers, total] : matchQuotient(op)) {
    ReduceOp sum = matchReduce(total, Combiner::Sum);
    Value exponent = matchUnary(powers, Function::Exp);
    if (!sum || !exponent || sum.getInput() != powers ||
        sum.getAxes().size() != 1)
      continue;
    Value x = matchCentered(exponent, Combiner::Max, sum.getAxes());
    GraphBuilder graph(rewriter, op.getLoc());
    replaceKeepingType(rewriter, op,
                       graph.softmax(x ? x : exponent, sum.getAxes()[0]));
    return success();
  }
  return rewriter.notifyMatchFailure(op, "not exp(x) over its sum");
}

LogicalResult recognizeLayerNorm(ElementwiseOp op, PatternRewriter &rewriter) {
  for (auto [centered, deviation] : matchQuotient(op)) {
    int64_t lastAxis = getRank(op) - 1;
    Value x = matchCentered(centered, Combiner::Mean, lastAxis);
    ElementwiseOp guarded =
        matchFunction(matchUnary(deviation, Function::Sqrt), Function::Add);
    auto withEpsilon = x && guarded ? matchWithSplat(guarded) : std::nullopt;
    if (!withEpsilon)
      continue;
    ReduceOp variance = matchReduce(withEpsilon->first, Combiner::Mean);
    if (!variance || variance.getAxes() != ArrayRef(lastAxis))
      continue;
    ElementwiseOp square = matchFunction(variance.getInput(), Function::Mul);
    if (!square || !llvm::all_of(square.getInputs(), [&](Value factor) {
          return matchCentered(factor, Combiner::Mean, lastAxis) == x;
        }))
      continue;
    GraphBuilder graph(rewriter, op.getLoc());
    replaceKeepingType(rewriter, op, graph.layerNorm(x, withEpsilon->second));
    return success();
  }
  return rewriter.notifyMatchFailure(op, "not x - mean over its deviation");
}

/// The op has the bytes of the ops that it replaces, so a stored model keeps
/// its results.
LogicalResult recognizeRmsNorm(ElementwiseOp op, PatternRewriter &rewriter) {
  for (auto [x, root] : matchQuotient(op)) {
    ElementwiseOp guarded =
        matchFunction(matchUnary(root, Function::Sqrt), Function::Add);
    auto withEpsilon = guarded ? matchWithSplat(guarded) : std::nullopt;
    if (!withEpsilon || x.getType() != op.getType() || usesFirstDefaults(op))
      continue;
    int64_t lastAxis = getRank(x) - 1;
    ReduceOp power = matchReduce(withEpsilon->first, Combiner::Mean);
    if (!power || power.getAxes() != ArrayRef(lastAxis) ||
        matchCentered(x, Combiner::Mean, lastAxis))
      continue;
    ElementwiseOp square = matchFunction(power.getInput(), Function::Mul);
    if (!square || llvm::count(square.getInputs(), x) != 2)
      continue;
    GraphBuilder graph(rewriter, op.getLoc());
    replaceKeepingType(rewriter, op,
                       graph.rmsNorm(x, withEpsilon->second,
                                     op.getFunction() == Function::Div));
    return success();
  }
  return rewriter.notifyMatchFailure(op, "not x over its root mean square");
}

} // namespace

void populateRecognitionPatterns(RewritePatternSet &patterns) {
  patterns.add(recognizeMean, /*benefit=*/2);
  patterns.add(recognizeSoftmax, /*benefit=*/2);
  patterns.add(recognizeLayerNorm, /*benefit=*/2);
  patterns.add(recognizeRmsNorm, /*benefit=*/2);
}

} // namespace qopt
