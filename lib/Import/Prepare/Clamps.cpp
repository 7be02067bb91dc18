// A ReLU or a clamp may arrive as a maximum and a minimum, in either order.

#include "Import/Prepare/Patterns.h"

#include <cfloat>
#include <cmath>

using namespace mlir;

namespace qopt {
namespace {

struct Bounded {
  Value input;
  float low = -INFINITY;
  float high = INFINITY;

  /// Exporters write the largest float where there is no bound.
  bool isRelu() const { return low == 0 && high >= FLT_MAX; }
};

std::optional<Bounded> matchBounded(ElementwiseOp op) {
  if (!op || !isFloatTensor(op))
    return std::nullopt;
  SmallVector<Value> operands(op.getInputs());
  Function function = op.getFunction();
  if (operands.size() == 2 && getFloatSplat(operands[0]))
    std::swap(operands[0], operands[1]);
  auto getBound = [&](size_t i) {
    return getFloatSplat(operands[i]).value_or(NAN);
  };
  Bounded bounded{operands[0]};
  if (function == Function::Relu)
    bounded.low = 0;
  else if (function == Function::Max)
    bounded.low = getBound(1);
  else if (function == Function::Min)
    bounded.high = getBound(1);
  else if (function == Function::Clamp)
    bounded = {operands[0], getBound(1), getBound(2)};
  else
    return std::nullopt;
  if (!(bounded.low <= bounded.high) || operands[0].getType() != op.getType())
    return std::nullopt;
  return bounded;
}

LogicalResult mergeBounds(ElementwiseOp op, PatternRewriter &rewriter) {
  std::optional<Bounded> bounded = matchBounded(op);
  if (!bounded)
    return rewriter.notifyMatchFailure(op, "not bounded by constants");
  std::optional<Bounded> inner =
      matchBounded(bounded->input.getDefiningOp<ElementwiseOp>());
  if (inner && bounded->input.hasOneUse())
    bounded = {inner->input,
               std::clamp(inner->low, bounded->low, bounded->high),
               std::clamp(inner->high, bounded->low, bounded->high)};
  else if (!bounded->isRelu() || op.getFunction() == Function::Relu)
    return rewriter.notifyMatchFailure(op, "already one op");

  GraphBuilder graph(rewriter, op.getLoc());
  rewriter.replaceOp(
      op, bounded->isRelu()
              ? graph.elementwise(Function::Relu, bounded->input)
              : graph.elementwise(Function::Clamp,
                                  {bounded->input, graph.scalar(bounded->low),
                                   graph.scalar(bounded->high)}));
  return success();
}

} // namespace

void populateClampPatterns(RewritePatternSet &patterns) {
  patterns.add(mergeBounds, /*benefit=*/2);
}

} // namespace qopt
