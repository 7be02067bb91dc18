// Pieces whose course depends on data. Integers steer them, so that a rounding
// cannot change it.

#include "IR/Dialect/Graphs.h"
#include "RandomModels/Generator.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "llvm/Support/SaveAndRestore.h"

using namespace mlir;

namespace qopt {

void Generator::fillGraph(Region &region, TypeRange arguments,
                          function_ref<Values(ValueRange)> build) {
  OpBuilder::InsertionGuard guard(builder);
  size_t outerWeights = weights.size();
  Location location = graph.getLocation();
  Block *block =
      builder.createBlock(&region, {}, arguments,
                          SmallVector<Location>(arguments.size(), location));
  ReturnOp::create(builder, location, build(block->getArguments()));
  weights.erase(
      std::remove_if(weights.begin() + outerWeights, weights.end(),
                     [](Value weight) { return weight.getDefiningOp(); }),
      weights.end());
}

Value Generator::drawCount() {
  if (dice.oneIn(4))
    return arith::ConstantIndexOp::create(builder, graph.getLocation(),
                                          dice.draw(0, 3));
  Value count = apply(Function::Add, {addInput({.indexLimit = 2}),
                                      graph.scalar(2, builder.getI64Type())});
  return ReadSizeOp::create(builder, graph.getLocation(), count);
}

Value Generator::transform(Value x) {
  using G = Generator;
  Value y =
      getRank(x) > 1 && !dice.oneIn(3) ? addMatMul(x, getShape(x).back()) : x;
  Value next = (this->*dice.pick({&G::activate, &G::activate, &G::combine,
                                  &G::normalize, &G::branch, &G::repeat}))(y);
  return next && getShape(next) == getShape(x) ? next : y;
}

Value Generator::branch(Value x) {
  if (builder.getBlock()
          ->getParentOp()
          ->getParentOfType<ControlFlowOpInterface>())
    return {};
  auto op = IfOp::create(builder, graph.getLocation(), x.getType(), drawCount(),
                         ValueRange());
  for (Region &region : op->getRegions())
    fillGraph(region, {}, [&](ValueRange) {
      return Values{dice.oneIn(5) ? x : transform(x)};
    });
  return finishControlFlow(op).front();
}

Value Generator::repeat(Value x) {
  if (builder.getBlock()
          ->getParentOp()
          ->getParentOfType<ControlFlowOpInterface>())
    return {};
  // The second part of the state is a view of the first's last value.
  Values state = {x, x};
  auto op =
      LoopOp::create(builder, graph.getLocation(), ValueRange(state).getTypes(),
                     drawCount(), state, state.size());
  fillGraph(op.getBody(), op.getResultTypes(), [&](ValueRange old) {
    return Values{apply(Function::Tanh, transform(old[0])), old[0]};
  });
  return apply(Function::Add, Values(finishControlFlow(op)));
}

Value Generator::scan(Value x) {
  if (getRank(x) < 2)
    return {};
  Value first = drawConstant(getShape(x).drop_front(), 1, 0);
  Value trips = getValueOrCreateConstantIndexOp(builder, graph.getLocation(),
                                                drawSizeOf(x, 0));
  auto op = LoopOp::create(builder, graph.getLocation(),
                           TypeRange{first.getType(), x.getType()}, trips,
                           Values{first, x}, 1, 1);
  fillGraph(
      op.getBody(), {first.getType(), first.getType()}, [&](ValueRange given) {
        Value state = given[0];
        if (getRank(state) > 1)
          state = addMatMul(state, getShape(state).back());
        state = apply(Function::Tanh, apply(Function::Add, {state, given[1]}));
        Shape part(getShape(x));
        part[0] = 1;
        return Values{state, graph.reshape(state, part)};
      });
  Value all = finishControlFlow(op).back();
  all.setType(x.getType());
  return all;
}

Value Generator::grow(Value x) {
  if (getRank(x) == 0)
    return {};
  Shape shape(getShape(x));
  shape[0] = anySize;
  Type growing = getTensorType(x).clone(shape);
  auto op =
      LoopOp::create(builder, graph.getLocation(), growing, drawCount(), x, 1);
  fillGraph(op.getBody(), growing, [&](ValueRange old) {
    return Values{graph.concat({apply(Function::Neg, old[0]), x}, 0)};
  });
  return graph.reduce(Combiner::Max, finishControlFlow(op).front(), 0);
}

Value Generator::scatter(Value x) {
  if (getRank(x) != 2)
    return {};
  int64_t count = dice.draw(1, 4);
  Value indices = addInput({.shape = {count}, .indexLimit = getShape(x)[0]});
  Value updates = drawConstant({count, getShape(x)[1]}, 1, 1);
  return graph.scatter(x, indices, updates,
                       dice.pick<std::optional<Function>>(
                           {std::nullopt, Function::Add, Function::Max}));
}

Value Generator::takeLargest(Value x) {
  if (getRank(x) == 0)
    return {};
  int64_t length = getShape(x).back();
  Value keys = addInput({.shape = {length}, .indexLimit = 4});
  return graph.gather(
      x, graph.topK(keys, builder.getIndexAttr(dice.draw(1, length))),
      getRank(x) - 1);
}

} // namespace qopt
