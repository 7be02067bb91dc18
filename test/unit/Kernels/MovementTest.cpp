#include "Kernels/GraphTest.h"

using namespace mlir;

namespace qopt {
namespace {

class MovementTest : public GraphTest {
protected:
  Shape drawShape() {
    Shape shape(draw(1, 4));
    for (int64_t &size : shape)
      size = draw(1, 4);
    for (int left = 2; left > 0; --left)
      shape[draw(0, std::ssize(shape) - 1)] =
          pick({1, 3, 7, 8, 9, 16, 17, 33, 65});
    return shape;
  }

  ElementType drawType() {
    return pick({ElementType::F32, ElementType::U8, ElementType::I64,
                 ElementType::I16, ElementType::Bool});
  }

  /// Adds `count` outputs, each of which `move` makes from a new input.
  void check(int count, function_ref<Value(Value input, int64_t axis)> move) {
    for (; count > 0; --count) {
      Shape shape = drawShape();
      int64_t axis = draw(0, std::ssize(shape) - 1);
      addOutput(move(addInput(drawType(), shape), axis),
                formatShape(shape) + ", axis " + std::to_string(axis));
    }
    expectCompiledEqualsInterpreted();
  }
};

TEST_P(MovementTest, Transpose) {
  check(16, [&](Value input, int64_t) {
    Shape permutation = llvm::to_vector(llvm::seq(getRank(input)));
    for (int64_t axis : llvm::seq<int64_t>(1, getRank(input)))
      std::swap(permutation[axis], permutation[draw(0, axis - 1)]);
    return graph.transpose(input, permutation);
  });
}

TEST_P(MovementTest, Slice) {
  check(10, [&](Value input, int64_t axis) {
    int64_t size = getShape(input)[axis];
    int64_t first = draw(0, size - 1);
    int64_t step = pick({1, 1, 2, -1, -3});
    int64_t count = (step > 0 ? size - 1 - first : first) / std::abs(step) + 1;
    return graph.slice(input, axis, builder.getIndexAttr(first),
                       builder.getIndexAttr(count), step);
  });
}

TEST_P(MovementTest, Pad) {
  check(10, [&](Value input, int64_t) {
    if (getStorage(input.getType()) == ElementType::U8)
      input = graph.bitcast(input, drawCodeType(0.5F));
    Shape padding(2 * getRank(input));
    for (int64_t &amount : padding)
      amount = pick({0, 0, 1, 3});
    return graph.pad(input, padding, pick({0.0, -2.5}));
  });
}

TEST_P(MovementTest, Concat) {
  check(10, [&](Value input, int64_t axis) {
    Shape shape(getShape(input));
    shape[axis] = pick({0, 1, 5, 40});
    return graph.concat(
        {input, addInput(*getStorage(input.getType()), shape), input}, axis);
  });
}

TEST_P(MovementTest, Broadcast) {
  check(6, [&](Value input, int64_t axis) {
    Value thin = graph.slice(input, axis, builder.getIndexAttr(0),
                             builder.getIndexAttr(1));
    SmallVector<OpFoldResult> sizes = graph.getSizes(input);
    sizes.insert(sizes.begin(), builder.getIndexAttr(2));
    return graph.broadcast(thin, sizes);
  });
}

TEST_P(MovementTest, Gather) {
  check(8, [&](Value input, int64_t axis) {
    int64_t size = getShape(input)[axis];
    Tensor indices(ElementType::I64, {2, 3});
    for (int64_t &index : indices.getValues<int64_t>())
      index = draw(-size, size - 1);
    return graph.gather(input, addInput(std::move(indices)), axis);
  });
}

INSTANTIATE_TEST_SUITE_P(Targets, MovementTest,
                         testing::ValuesIn(getTargetCases()), nameTargetCase);

} // namespace
} // namespace qopt
