#include "Kernels/GraphTest.h"

using namespace mlir;

namespace qopt {
namespace {

using enum Function;

class OrderedTest : public GraphTest {
protected:
  int64_t drawSize() { return pick({1, 3, 8, 17, 33, 70}); }
};

TEST_P(OrderedTest, CumulativeScatterAndTopK) {
  for (ElementType type : {ElementType::F32, ElementType::F32, ElementType::U8,
                           ElementType::I16, ElementType::I64}) {
    int64_t rows = draw(1, 5), columns = drawSize();
    Value x = addInput(type, {rows, columns});
    std::string shape = formatShape({rows, columns});
    for (int64_t axis : {0, 1})
      addOutput(graph.cumulative(pick({Add, Mul}), x, axis),
                "cumulative of " + shape);
    addOutput(graph.topK(x, builder.getIndexAttr(draw(1, columns))),
              "top of " + shape);

    Tensor indices(ElementType::I64, 7);
    for (int64_t &index : indices.getValues<int64_t>())
      index = draw(-rows, rows - 1);
    Value at = addInput(indices), updates = addInput(type, {7, columns});
    addOutput(graph.scatter(x, at, updates), "replacing in " + shape);
    addOutput(graph.scatter(x, at, updates, pick({Add, Mul, Min, Max})),
              "combining with " + shape);
  }
  expectCompiledEqualsInterpreted();
}

TEST_P(OrderedTest, Suppress) {
  for (int64_t limit : {2, 100}) {
    int64_t rows = draw(1, 3), count = drawSize() + 16;
    Value low = addInput(ElementType::F32, {rows, 2, count});
    Value sides =
        graph.elementwise(Abs, addInput(ElementType::F32, {rows, 2, count}));
    Value boxes = graph.concat({low, graph.elementwise(Add, {low, sides})}, 1);
    Value eligible = addInput(ElementType::Bool, {rows, count}),
          threshold = graph.scalar(0.1);
    addOutput(graph.suppress(boxes, eligible, threshold,
                             graph.scalar(limit, builder.getI64Type())),
              std::to_string(count) + " boxes");
  }
  expectCompiledEqualsInterpreted();
}

INSTANTIATE_TEST_SUITE_P(Targets, OrderedTest,
                         testing::ValuesIn(getTargetCases()), nameTargetCase);

} // namespace
} // namespace qopt
