#include "Kernels/GraphTest.h"

using namespace mlir;

namespace qopt {
namespace {

class ReductionTest : public GraphTest {
protected:
  Combiner drawCombiner() {
    return pick({Combiner::Sum, Combiner::Mean, Combiner::Max, Combiner::Min});
  }

  Value addOperand(Combiner combiner, ArrayRef<int64_t> shape) {
    if (draw(0, 1))
      return graph.dequantize(addCodes(drawCodeType(0.1F), shape));
    bool takesIntegers = combiner != Combiner::Mean && draw(0, 2) == 0;
    return addInput(takesIntegers ? pick({ElementType::I8, ElementType::I32,
                                          ElementType::I64})
                                  : ElementType::F32,
                    shape);
  }

  void addResult(Value result, Combiner combiner, ArrayRef<int64_t> shape) {
    if (isFloatTensor(result) && draw(0, 1))
      result = graph.quantize(result, drawCodeType(0.1F));
    addOutput(result,
              stringifyCombiner(combiner).str() + " of " + formatShape(shape));
  }
};

TEST_P(ReductionTest, PoolsAroundEachTileEdge) {
  for (int64_t vectors : {1, 2, 4, 8}) {
    for (int64_t offset : {-1, 0, 1}) {
      Shape shape = {draw(1, 2)};
      Window window;
      for (int64_t left = draw(1, 3); left > 0; --left) {
        window.push_back(
            {draw(2, 3), draw(1, 2), pick({1, 1, 2}), draw(0, 1), draw(0, 1)});
        shape.push_back(window.back().getSpan() + draw(0, 4));
      }
      shape.back() += pick({0, 40});
      shape.push_back(vectors * GetParam().target.lanes + offset);
      Combiner combiner = drawCombiner();
      addResult(graph.pool(combiner, addOperand(combiner, shape), window),
                combiner, shape);
    }
  }
  expectCompiledEqualsInterpreted();
}

TEST_P(ReductionTest, AnyAxes) {
  for (int64_t length : {0, 1, 2, 15, 16, 17, 31, 32, 33, 100}) {
    for (const Shape &axes : {Shape{2}, pick({Shape{0}, Shape{1}, Shape{0, 1},
                                              Shape{1, 2}, Shape{0, 2}})}) {
      Shape shape = {draw(1, 5), draw(1, 9), length};
      Combiner combiner = drawCombiner();
      addResult(graph.reduce(combiner, addOperand(combiner, shape), axes),
                combiner, shape);
    }
  }
  expectCompiledEqualsInterpreted();
}

TEST_P(ReductionTest, SoftmaxAndLayerNorm) {
  for (int64_t length : {1, 10, 16, 17, 70}) {
    Value rows = addInput(ElementType::F32, {pick({3, 37}), length});
    addOutput(graph.softmax(rows, draw(0, 1)),
              "softmax of " + std::to_string(length));
    addOutput(graph.layerNorm(rows, 1e-5F),
              "layer norm of " + std::to_string(length));
  }
  expectCompiledEqualsInterpreted();
}

TEST_P(ReductionTest, ChainsOfMapsAndRowReductions) {
  using enum Function;
  for (int64_t length : {1, 7, 48, 53}) {
    auto addFloats = [&](const Shape &shape) {
      return addInput(ElementType::F32, shape);
    };
    Value rows = graph.elementwise(
        Add,
        {addFloats({2, 3, length}),
         addFloats(pick({Shape{length}, Shape{2, 1, length}, Shape{3, 1}}))});
    Value largest =
        graph.reduce(Combiner::Max, graph.elementwise(Abs, rows), 2);
    // A row of another length, and NaNs from the roots of negative sums.
    Value root = graph.elementwise(
        Sqrt, graph.reduce(Combiner::Sum, addFloats({2, 3, 19}), 2));
    Value scaled =
        graph.elementwise(Mul, {rows, graph.elementwise(Div, {root, largest})});
    addOutput(draw(0, 1) ? graph.quantize(scaled, drawCodeType(0.01F)) : scaled,
              "rows of " + std::to_string(length));
    // These become side results of the chain.
    if (length % 2)
      addOutput(largest, "maxima of " + std::to_string(length));
    if (length % 3)
      addOutput(root, "roots beside " + std::to_string(length));
    if (length > 7)
      addOutput(rows, "terms of " + std::to_string(length));
  }
  expectCompiledEqualsInterpreted();
}

TEST_P(ReductionTest, SixteenBitCodes) {
  codeBits = 16;
  for (Combiner combiner : {Combiner::Sum, Combiner::Mean, Combiner::Max}) {
    auto addValues = [&](const Shape &shape) {
      return graph.dequantize(addCodes(drawCodeType(0.1F), shape));
    };
    Shape shape = {2, 5, 6, draw(7, 40)};
    addResult(graph.pool(combiner, addValues(shape),
                         {{3, 2, 1, 1, 1}, {2, 1, 1, 0, 1}}),
              combiner, shape);
    addResult(graph.reduce(combiner, addValues(shape), draw(2, 3)), combiner,
              shape);
  }
  // These sums pass 32 bits.
  Type type =
      Quantization{CodeType::U16, {0, UINT16_MAX}, {{1, 0}}}.getElementType(
          &context);
  Value many = graph.dequantize(addCodes(type, {1, 300, 300, 3}));
  for (const Shape &axes : {Shape{1, 2}, Shape{1, 2, 3}})
    addOutput(graph.reduce(Combiner::Mean, many, axes), "a long mean");
  expectCompiledEqualsInterpreted();
}

TEST_P(ReductionTest, LargestMagnitudeOfEachSample) {
  for (int64_t length : {1, 11, 1366, 4099}) {
    // Each sample has its extreme at another end.
    Tensor values = drawTensor(ElementType::F32, {4, 3, length});
    MutableArrayRef<float> floats = values.getValues<float>();
    floats[0] = -3;
    floats[6 * length - 1] = -INFINITY;
    floats[draw(6 * length, 9 * length - 1)] = -NAN;
    for (const Shape &axes : {Shape{1, 2}, Shape{2}})
      addOutput(graph.reduce(Combiner::Max,
                             graph.elementwise(Function::Abs, addInput(values)),
                             axes),
                "rows of " + std::to_string(length));
  }
  expectCompiledEqualsInterpreted();
}

INSTANTIATE_TEST_SUITE_P(Targets, ReductionTest,
                         testing::ValuesIn(getTargetCases()), nameTargetCase);

} // namespace
} // namespace qopt
