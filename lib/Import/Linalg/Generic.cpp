// The rule for any structured op, named or not.

#include "Import/Linalg/Rules.h"
#include "Import/Linalg/Scalars.h"

#include <cfloat>
#include <cmath>

using namespace mlir;

namespace qopt::linalg_import {

using enum Function;

static Value getYielded(linalg::LinalgOp op, unsigned number) {
  return op.getBlock()->getTerminator()->getOperand(number);
}

/// Null if the body does not receive the result so far, as for `linalg.map`.
static Value getAccumulator(linalg::LinalgOp op, unsigned number) {
  unsigned position = op.getNumDpsInputs() + number;
  Block *body = op.getBlock();
  return position < body->getNumArguments() ? body->getArgument(position)
                                            : Value();
}

std::optional<Accumulation> matchAccumulation(linalg::LinalgOp op,
                                              unsigned number) {
  Value yielded = getYielded(op, number);
  std::optional<Combination> update = matchCombination(yielded);
  Value accumulator = getAccumulator(op, number);
  if (!update || (update->lhs != accumulator && update->rhs != accumulator))
    return std::nullopt;
  return Accumulation{
      update->function, update->lhs == accumulator ? update->rhs : update->lhs,
      isa<arith::MaxNumFOp, arith::MinNumFOp>(yielded.getDefiningOp())};
}

SmallVector<Attribute> foldBody(linalg::LinalgOp op,
                                ArrayRef<Attribute> arguments) {
  DenseMap<Value, Attribute> known;
  for (auto [argument, constant] :
       llvm::zip(op.getBlock()->getArguments(), arguments))
    known[argument] = constant;
  auto read = [&](Value value) {
    Attribute constant = known.lookup(value);
    if (!constant)
      matchPattern(value, m_Constant(&constant));
    return constant;
  };
  for (Operation &inner : op.getBlock()->without_terminator()) {
    // A fold may change its op.
    OwningOpRef<Operation *> copy = inner.clone();
    auto operands = llvm::map_to_vector(inner.getOperands(), read);
    SmallVector<OpFoldResult> folded;
    if (llvm::is_contained(operands, Attribute()) ||
        failed(copy.get()->fold(operands, folded)))
      continue;
    for (auto [result, found] : llvm::zip(inner.getResults(), folded))
      known[result] =
          isa<Value>(found) ? read(cast<Value>(found)) : cast<Attribute>(found);
  }
  auto yielded = llvm::map_to_vector(op.getBlock()->back().getOperands(), read);
  if (llvm::is_contained(yielded, Attribute()))
    yielded.clear();
  return yielded;
}

Combiner getCombiner(Function function) {
  if (function == Add)
    return Combiner::Sum;
  return function == Max || function == Or ? Combiner::Max : Combiner::Min;
}

/// Exporters start a maximum from the lowest float or from minus infinity.
static bool isNeutral(Function function, Value initial) {
  std::optional<double> value = getSplat(initial);
  if (!value || function == Add || function == Or || function == And)
    return value == (function == And ? 1 : 0);
  Type type = getElementType(initial);
  double limit =
      type.isF32() ? FLT_MAX : std::exp2(type.getIntOrFloatBitWidth() - 1) - 1;
  return function == Min ? *value >= limit
                         : *value <= (type.isF32() ? -limit : -limit - 1);
}

Value includeInitial(ViewBuilder &graph, Function function, Value total,
                     Value initial) {
  initial = graph.getRepeated(initial);
  return isNeutral(function, initial)
             ? total
             : graph.elementwise(function, {total, initial});
}

namespace {

class Reducer {
public:
  Reducer(ViewBuilder &graph, linalg::LinalgOp op, Body &body)
      : graph(graph), op(op), body(body) {
    SmallVector<unsigned> loops;
    op.getReductionDims(loops);
    axes.assign(loops.begin(), loops.end());
  }

  Value reduce(unsigned number) {
    if (isOuterProduct())
      return {};
    if (std::optional<Function> extreme = matchPairedExtreme()) {
      Accumulation update{*extreme, op.getBlock()->getArgument(0)};
      return number == 0 ? combine(*extreme, getTerms(update.term))
                         : findFirstExtreme(
                               update, getTerms(op.getBlock()->getArgument(1)));
    }
    std::optional<Accumulation> update = matchAccumulation(op, number);
    if (!update)
      return findPosition(number);
    Value terms = getTerms(update->term);
    Value initial = getInitial(number);
    if (update->skipsNaN) {
      terms = withoutNaN(update->function, terms);
      initial = withoutNaN(update->function, initial);
    }
    return includeInitial(graph, update->function,
                          combine(update->function, terms), initial);
  }

private:
  /// Whether holding all the terms would take far more memory than the operands
  /// do, as in a convolution of integers.
  bool isOuterProduct() {
    auto countKnown = [](ArrayRef<int64_t> shape) {
      double count = 1;
      for (int64_t size : shape)
        count *= std::max<int64_t>(size, 1);
      return count;
    };
    double affordable = 1 << 24;
    for (OpOperand &operand : op->getOpOperands())
      affordable = std::max(affordable, countKnown(op.getShape(&operand)));
    return countKnown(op.getStaticLoopRanges()) > affordable;
  }

  Value getTerms(Value scalar) {
    return graph.expand(body.evaluate(scalar), body.getLoopSizes());
  }
  Value getInitial(unsigned number) {
    return body.read(*op.getDpsInitOperand(number));
  }
  Value isNumber(Value x) { return graph.elementwise(Equal, {x, x}); }

  Value withoutNaN(Function function, Value x) {
    Value idle = graph.scalar(function == Max ? -INFINITY : INFINITY);
    return graph.elementwise(Select, {isNumber(x), x, idle});
  }

  Value combine(Function function, Value terms) {
    if (function != And && function != Or)
      return graph.reduce(getCombiner(function), terms, axes);
    if (!terms || !getElementType(terms).isInteger(1))
      return {};
    Value numbers =
        graph.elementwise(Cast, terms, graph.getBuilder().getI32Type());
    return graph.elementwise(Cast,
                             graph.reduce(getCombiner(function), numbers, axes),
                             getElementType(terms));
  }

  bool isPosition(Value scalar) {
    while (auto cast = scalar.getDefiningOp<arith::IndexCastOp>())
      scalar = cast.getIn();
    auto index = scalar.getDefiningOp<linalg::IndexOp>();
    return index && axes == Shape{static_cast<int64_t>(index.getDim())};
  }

  /// An argmax takes the loop's index whenever a term beats another result.
  Value findPosition(unsigned number) {
    auto select = getYielded(op, number).getDefiningOp<arith::SelectOp>();
    auto order = select ? matchOrdering(select.getCondition()) : std::nullopt;
    if (!order || !order->isStrict || !isPosition(select.getTrueValue()) ||
        select.getFalseValue() != getAccumulator(op, number) ||
        getSplat(getInitial(number)) != 0)
      return {};
    for (unsigned other = 0; other < op->getNumResults(); ++other) {
      std::optional<Accumulation> update = matchAccumulation(op, other);
      if (!update || update->skipsNaN ||
          (update->function != Max && update->function != Min) ||
          !isNeutral(update->function, getInitial(other)))
        continue;
      std::pair expected(update->term, getAccumulator(op, other));
      if (update->function == Min)
        std::swap(expected.first, expected.second);
      if (expected == std::pair(order->larger, order->smaller))
        return findFirstExtreme(*update, body.evaluate(select.getTrueValue()));
    }
    return {};
  }

  /// JAX's argmax reduces pairs of a value and its position. It is known by
  /// what it makes of a few such pairs.
  std::optional<Function> matchPairedExtreme() {
    if (op.getNumDpsInputs() != 2 || op->getNumResults() != 2)
      return std::nullopt;
    Type value = op.getBlock()->getArgument(0).getType();
    Type position = op.getBlock()->getArgument(1).getType();
    if (!position.isInteger() || getSplat(getInitial(1)) != 0)
      return std::nullopt;
    auto pair = [&](int64_t x, int64_t at) -> SmallVector<Attribute> {
      return {value.isInteger() ? Attribute(IntegerAttr::get(value, x))
                                : FloatAttr::get(value, x),
              IntegerAttr::get(position, at)};
    };
    auto wins = [&](ArrayRef<Attribute> winner, ArrayRef<Attribute> loser) {
      auto join = [](auto... pairs) {
        return llvm::to_vector(llvm::concat<const Attribute>(pairs...));
      };
      return foldBody(op, join(winner, loser)) == winner &&
             foldBody(op, join(loser, winner)) == winner;
    };
    for (auto [function, better] : {std::pair(Max, 3), std::pair(Min, -3)})
      if (wins(pair(better, 5), pair(1, 2)) &&
          wins(pair(better, 2), pair(1, 5)) && wins(pair(1, 2), pair(1, 5)) &&
          isNeutral(function, getInitial(0)))
        return function;
    return std::nullopt;
  }

  Value findFirstExtreme(const Accumulation &update, Value positions) {
    Value terms = getTerms(update.term);
    Value wins =
        graph.elementwise(Equal, {terms, combine(update.function, terms)});
    // NaN wins, as in PyTorch and TOSA.
    wins =
        graph.elementwise(Or, {wins, graph.elementwise(Not, isNumber(terms))});
    return combine(Min, graph.elementwise(Select, {wins, positions,
                                                   combine(Max, positions)}));
  }

  ViewBuilder &graph;
  linalg::LinalgOp op;
  Body &body;
  Shape axes;
};

} // namespace

Value convertGeneric(ViewBuilder &graph, linalg::LinalgOp op, Body &body,
                     unsigned number) {
  // Each element of the result must be written by one run of the reductions.
  OpOperand *output = op.getDpsInitOperand(number);
  Shape loops = getLoops(op.getMatchingIndexingMap(output));
  for (auto [loop, size] : llvm::zip(loops, op.getShape(output)))
    if (loop == ViewBuilder::unlabeled && size != 1)
      return {};
  Sizes sizes = body.getLoopSizes();
  for (auto [loop, type] : llvm::enumerate(op.getIteratorTypesArray())) {
    bool reduces = type == utils::IteratorType::reduction;
    if (reduces)
      sizes[loop] = graph.index(1);
    int64_t uses = llvm::count(loops, static_cast<int64_t>(loop));
    if (uses != (reduces ? 0 : 1) && (uses > 0 || !isOneInteger(sizes[loop])))
      return {};
  }
  Value result = op.getNumReductionLoops() == 0
                     ? body.evaluate(getYielded(op, number))
                     : Reducer(graph, op, body).reduce(number);
  return graph.relabel(graph.expand(result, sizes), body.getLabels(), loops);
}

} // namespace qopt::linalg_import
