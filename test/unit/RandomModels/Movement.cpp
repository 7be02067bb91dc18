// The generator's pieces that move elements.

#include "RandomModels/Generator.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace qopt {

/// Gives the result of an op with `tensor.dim` operands its static shape.
static Value withShape(Value value, ArrayRef<int64_t> shape) {
  value.setType(getTensorType(value).clone(shape));
  return value;
}

GraphBuilder::Size Generator::drawSizeOf(Value x, int64_t axis) {
  if (dice.oneIn(4))
    return graph.getSize(x, axis);
  return tensor::DimOp::create(builder, graph.getLocation(), x, axis)
      .getResult();
}

Value Generator::reshape(Value x) {
  // The axes from `first` to `end` are merged, and then split anew.
  int64_t first = dice.draw(0, getRank(x));
  int64_t end = dice.draw(first, getRank(x));
  int64_t count = countElements(getShape(x).slice(first, end - first));
  Shape shape;
  SmallVector<GraphBuilder::Size> sizes;
  auto keep = [&](int64_t from, int64_t to) {
    for (int64_t axis : llvm::seq(from, to)) {
      shape.push_back(getShape(x)[axis]);
      sizes.push_back(drawSizeOf(x, axis));
    }
  };
  keep(0, first);
  if (count > 1 || dice.oneIn(2)) {
    int64_t factor = dice.oneIn(2) ? 1 : std::gcd(count, dice.draw(2, 12));
    shape.push_back(count / factor);
    sizes.push_back(builder.getIndexAttr(-1));
    if (factor > 1) {
      shape.push_back(factor);
      sizes.push_back(builder.getIndexAttr(factor));
    }
  }
  keep(end, getRank(x));
  return withShape(graph.reshape(x, sizes), shape);
}

Shape Generator::drawPermutation(int64_t rank) {
  Shape permutation;
  for (int64_t axis : llvm::seq(rank))
    permutation.insert(permutation.begin() + dice.draw(0, axis), axis);
  return permutation;
}

Value Generator::transpose(Value x) {
  Value moved = graph.transpose(x, drawPermutation(getRank(x)));
  return moved == x ? Value() : moved;
}

/// A piece between two transposes, which `--qopt-prepare` tries to cancel.
Value Generator::inOtherLayout(Value x) {
  using G = Generator;
  Shape permutation = drawPermutation(getRank(x));
  auto build = dice.pick({&G::activate, &G::combine, &G::select, &G::reduce,
                          &G::normalize, &G::pad, &G::slice, &G::concat});
  Value y = (this->*build)(graph.transpose(x, permutation));
  return graph.transpose(y, invertPermutationVector(permutation));
}

Value Generator::pad(Value x) {
  int64_t rank = getRank(x);
  bool isSpatial = rank > 2 && !dice.oneIn(3);
  Shape padding(2 * rank, 0);
  for (auto [i, amount] : llvm::enumerate(padding))
    if (isSpatial ? i % rank != 0 && std::cmp_less(i % rank, rank - 1)
                  : dice.oneIn(3))
      amount = dice.draw(0, 2);
  return graph.pad(x, padding, dice.pick({0.0, 0.0, 0.0, 1.5, -3.0}));
}

Value Generator::slice(Value x) {
  if (getRank(x) == 0)
    return {};
  int64_t axis = dice.draw(0, getRank(x) - 1);
  int64_t size = getShape(x)[axis];
  int64_t step = dice.pick({1, 1, 1, 2, 3, -1, -2});
  int64_t first = dice.draw(0, size - 1);
  int64_t most = (step > 0 ? size - 1 - first : first) / std::abs(step) + 1;
  int64_t count = dice.oneIn(2) ? most : dice.draw(1, most);
  return graph.slice(x, axis, builder.getIndexAttr(first),
                     builder.getIndexAttr(count), step);
}

Value Generator::concat(Value x) {
  if (getRank(x) == 0)
    return {};
  int64_t last = getRank(x) - 1;
  int64_t axis = dice.oneIn(2) ? last : dice.draw(0, last);
  auto withSize = [&](Value value, int64_t size) {
    Shape shape(getShape(value));
    shape[axis] = size;
    return shape;
  };
  SmallVector<Value> parts = {x};
  for (int64_t more = dice.pick({1, 1, 1, 2}); more > 0; --more) {
    Value part = findEarlier([&](Value other) {
      return other != x && getRank(other) == getRank(x) &&
             withSize(other, 1) == withSize(x, 1);
    });
    if (dice.oneIn(6))
      part = drawConstant(withSize(x, dice.draw(1, 3)), 1, last);
    else if (!part && axis == last && last > 0 && dice.oneIn(2))
      part = addMatMul(x, drawChannels());
    else if (!part)
      part = dice.oneIn(3) ? apply(Function::Mul, x, dice.pick({1e-3, 300.0}))
                           : activate(x);
    parts.insert(parts.begin() + dice.draw(0, std::ssize(parts)), part);
  }
  return graph.concat(parts, axis);
}

Value Generator::broadcast(Value x) {
  Shape shape(getShape(x));
  SmallVector<GraphBuilder::Size> sizes;
  for (auto [axis, size] : llvm::enumerate(shape)) {
    bool grows = size == 1 && dice.oneIn(2);
    size = grows ? dice.draw(2, 4) : size;
    sizes.push_back(grows ? builder.getIndexAttr(size)
                          : drawSizeOf(x, static_cast<int64_t>(axis)));
  }
  if (shape.size() < 4 && dice.oneIn(2)) {
    shape.insert(shape.begin(), dice.draw(1, 3));
    sizes.insert(sizes.begin(), builder.getIndexAttr(shape.front()));
  }
  return withShape(graph.broadcast(x, sizes), shape);
}

Value Generator::drawIndices(Sizes shape, int64_t limit) {
  if (dice.oneIn(2))
    return addInput({.shape = Shape(shape), .indexLimit = limit});
  Tensor indices(ElementType::I32, shape);
  for (int32_t &index : indices.getValues<int32_t>())
    index = static_cast<int32_t>(dice.draw(-limit, limit - 1));
  return graph.constant(indices);
}

Value Generator::gather(Value x) {
  if (getRank(x) == 0)
    return {};
  int64_t axis = dice.draw(0, getRank(x) - 1);
  Shape shape(dice.pick({0, 1, 1, 2}));
  for (int64_t &size : shape)
    size = dice.draw(1, 4);
  return graph.gather(x, drawIndices(shape, getShape(x)[axis]), axis);
}

Value Generator::embed(Value x) {
  if (getRank(x) == 0)
    return {};
  int64_t rows = dice.draw(1, 20);
  Value table = drawConstant({rows, getShape(x).back()}, 2, 0);
  Value found =
      graph.gather(table, drawIndices(getShape(x).drop_back(), rows), 0);
  return dice.oneIn(3) ? found : apply(Function::Add, {x, found});
}

Value Generator::accumulate(Value x) {
  return getRank(x) == 0
             ? Value()
             : graph.cumulative(Function::Add, x, dice.draw(0, getRank(x) - 1));
}

} // namespace qopt
