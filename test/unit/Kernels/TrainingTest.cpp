#include "Kernels/GraphTest.h"

#include <cmath>

using namespace mlir;

namespace qopt {
namespace {

class Training : public GraphTest {
protected:
  Value addFloats(ArrayRef<int64_t> shape) {
    return addInput(ElementType::F32, shape);
  }

  /// The gradient of the result of sliding `window` over `input`.
  Value addGradient(Value input, const Window &window, int64_t channels) {
    Shape shape(getShape(input));
    for (auto [size, axis] : llvm::zip(llvm::drop_begin(shape), window))
      size = (axis.getPaddedSize(size) - axis.getSpan()) / axis.stride + 1;
    shape.back() = channels;
    return addFloats(shape);
  }
};

TEST_P(Training, WeightGradients) {
  struct Case {
    const char *what;
    Shape input;
    int64_t outputs, groups;
    WindowAxis axis;
  };
  for (const Case &each : std::initializer_list<Case>{
           {"two chunks", {2, 9, 8, 7}, 5, 1, {3, 1, 1, 1, 1}},
           {"overlapping columns", {1, 5, 5, 3}, 70, 1, {2, 2, 2, 2, 0}},
           {"groups", {2, 4, 8}, 6, 2, {3, 1, 1, 2, -1, 2}},
           {"depthwise", {2, 5, 4, 67}, 67, 67, {3, 2, 1, 1, 1}}}) {
    Window window(each.input.size() - 2, each.axis);
    Value input = addFloats(each.input);
    addOutput(graph.convWeightGrad(input,
                                   addGradient(input, window, each.outputs),
                                   window, each.groups),
              each.what);
  }
  expectCompiledEqualsInterpreted();
}

TEST_P(Training, DepthwiseWithWeightsAsInputs) {
  for (int64_t channels : {3, 37})
    addOutput(graph.conv(addFloats({2, 5, 6, channels}),
                         addFloats({channels, 3, 2, 1}), addFloats({channels}),
                         {{3, 2, 1, 1, 1}, {2, 1, 1, 1, 0}}, channels),
              std::to_string(channels) + " channels");
  expectCompiledEqualsInterpreted();
}

TEST_P(Training, ScatteredGradients) {
  Window window = {{3, 2, 1, 1, 1}, {2, 1, 2, 0, 1}};
  for (Combiner combiner : {Combiner::Max, Combiner::Min, Combiner::Mean}) {
    int64_t channels = combiner == Combiner::Max ? 65 : 3;
    // Whole numbers often tie.
    Value input =
        graph.elementwise(Function::Round, addFloats({2, 5, 4, channels}));
    addOutput(graph.poolGrad(combiner, input,
                             addGradient(input, window, channels), window),
              stringifyCombiner(combiner).str());
  }
  Tensor indices(ElementType::I64, {2, 3});
  llvm::copy(Shape{3, -1, 0, 3, 4, -5}, indices.getValues<int64_t>().begin());
  addOutput(graph.gatherGrad(addFloats({2, 2, 3, 66}), addInput(indices), 1, 4),
            "gather");
  expectCompiledEqualsInterpreted();
}

TEST_P(Training, Snap) {
  Tensor values = drawTensor(ElementType::F32, {3, 21});
  llvm::copy(std::array{NAN, INFINITY, -INFINITY, -0.0F},
             values.getValues<float>().begin());
  Value input = addInput(values);
  auto codes = builder.getAttr<CodesAttr>(CodeType::I8, -7, 7);
  for (const Shape &shape : {Shape{3, 1}, Shape{21}}) {
    Value scale = graph.elementwise(Function::Exp, addFloats(shape));
    addOutput(graph.snap(input, scale, addFloats(shape),
                         addInput(ElementType::Bool, {21}), codes),
              formatShape(shape));
  }
  expectCompiledEqualsInterpreted();
}

/// A training step has static shapes.
std::vector<TargetCase> getStaticCases() {
  std::vector<TargetCase> cases;
  for (const TargetCase &each : getTargetCases())
    if (each.kind != TargetCase::Kind::Symbolic)
      cases.push_back(each);
  return cases;
}

INSTANTIATE_TEST_SUITE_P(, Training, testing::ValuesIn(getStaticCases()),
                         nameTargetCase);

} // namespace
} // namespace qopt
