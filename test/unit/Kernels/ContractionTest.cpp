#include "IR/Dialect/Codes.h"
#include "IR/Interpreter/Scalar.h"
#include "Kernels/GraphTest.h"

#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace qopt {
namespace {

class ContractionTest : public GraphTest {
protected:
  enum class Weights {
    Float,
    Trained,
    FullRange,
    Asymmetric,
    AtRunTime,
    FloatAtRunTime
  };

  Weights drawKind() {
    using enum Weights;
    return pick({Float, Trained, Trained, FullRange, Asymmetric, AtRunTime,
                 FloatAtRunTime});
  }

  static bool isFloat(Weights kind) {
    return kind == Weights::Float || kind == Weights::FloatAtRunTime;
  }

  Value addActivations(Weights kind, ArrayRef<int64_t> shape) {
    return isFloat(kind)
               ? addInput(ElementType::F32, shape)
               : graph.dequantize(addCodes(drawCodeType(0.02F), shape));
  }

  Value addWeights(Weights kind, ArrayRef<int64_t> shape, int64_t channelAxis) {
    if (kind == Weights::Float)
      return graph.constant(drawTensor(ElementType::F32, shape));
    if (kind == Weights::AtRunTime || kind == Weights::FloatAtRunTime)
      return addActivations(kind, shape);
    bool isAsymmetric = kind == Weights::Asymmetric;
    CodeType type =
        isAsymmetric ? pick({CodeType::U8, CodeType::I8}) : CodeType::I8;
    Quantization quantization{type, getFullRange(type), {}, channelAxis};
    for (int64_t left = shape[channelAxis]; left > 0; --left)
      quantization.params.push_back(
          {1e-4F * static_cast<float>(draw(50, 100)),
           isAsymmetric ? static_cast<int32_t>(draw(quantization.codes.min,
                                                    quantization.codes.max))
                        : 0});
    Tensor codes = drawTensor(
        type == CodeType::U8 ? ElementType::U8 : ElementType::I8, shape);
    // Mostly small, with rare extremes whose pairs would saturate 16 bits.
    if (kind == Weights::Trained)
      for (int8_t &code : codes.getValues<int8_t>())
        code = static_cast<int8_t>(draw(0, 99) ? code / 4 : pick({-128, 127}));
    return graph.dequantize(
        graph.constant(codes, quantization.getElementType(&context)));
  }

  /// Half the results stay floats, in which an accumulator that is off by one
  /// shows.
  Value addEpilogue(Weights kind, Value sum, int64_t depth) {
    float scale = 0.02F * std::sqrt(static_cast<float>(depth));
    if (draw(0, 2) == 0)
      sum = graph.elementwise(Function::Add,
                              {sum, addActivations(kind, getShape(sum))});
    if (draw(0, 1))
      sum = graph.elementwise(Function::Relu, sum);
    return draw(0, 1) ? graph.quantize(sum, drawCodeType(scale)) : sum;
  }

  void addMatMul(Weights kind, const Shape &lhs, const Shape &rhs) {
    Value input = addActivations(kind, lhs);
    Value weights = addWeights(kind, rhs, std::ssize(rhs) - 1);
    Value bias = graph.constant(drawTensor(ElementType::F32, rhs.back()));
    addOutput(addEpilogue(kind, graph.matmul(input, weights, bias), lhs.back()),
              llvm::formatv("{0} times {1}, kind {2}", formatShape(lhs),
                            formatShape(rhs), static_cast<int>(kind)));
  }

  void addConv(Weights kind, int64_t spatial, int64_t groups,
               int64_t groupInputs, int64_t groupOutputs,
               int64_t extraWidth = 0) {
    Shape input = {pick({1, 1, 2})};
    Shape weight = {groups * groupOutputs};
    Window window;
    std::string what;
    for (int64_t left = spatial; left > 0; --left) {
      WindowAxis axis{draw(1, 3),         pick({1, 1, 2, 3}),
                      pick({1, 1, 2}),    pick({0, 0, 1, 2, -1}),
                      pick({0, 0, 1, 3}), pick({1, 1, 1, 1, 1, 2})};
      input.push_back(axis.getSpan() + draw(1, 16 / spatial));
      weight.push_back(axis.size);
      window.push_back(axis);
      what += llvm::formatv(" (stride {0}, dilations {1} {2}, padding {3} {4})",
                            axis.stride, axis.dilation, axis.inputDilation,
                            axis.before, axis.after);
    }
    input.back() += extraWidth;
    input.push_back(groups * groupInputs);
    weight.push_back(groupInputs);
    Value activations = addActivations(kind, input);
    Value sum = graph.conv(activations, addWeights(kind, weight, 0),
                           std::nullopt, window, groups);
    addOutput(addEpilogue(kind, sum, countElements(weight) / weight[0]),
              llvm::formatv("{0} by {1}, kind {2},{3}", formatShape(input),
                            formatShape(weight), static_cast<int>(kind), what));
  }

  Type getCodeType(CodeType type, int32_t zeroPoint) {
    return Quantization{type, getFullRange(type), {{1, zeroPoint}}}
        .getElementType(&context);
  }

  /// Codes that `code` gives for each position, as floats.
  Value addCodesFrom(bool isConstant, CodeType type, int32_t zeroPoint,
                     ArrayRef<int64_t> shape,
                     function_ref<int64_t(int64_t)> code) {
    CodeRange range = getFullRange(type);
    Tensor codes(getStorage(type), shape);
    for (int64_t i : llvm::seq(codes.size()))
      reference::store(
          codes, i,
          {.integer = std::clamp<int64_t>(code(i), range.min, range.max)});
    Type codeType = getCodeType(type, zeroPoint);
    return graph.dequantize(isConstant ? graph.constant(codes, codeType)
                                       : addInput(codes, codeType));
  }

  /// Mostly near the zero point, as in a trained network.
  Value addCalmActivations(CodeType type, int32_t zeroPoint,
                           ArrayRef<int64_t> shape) {
    return addCodesFrom(false, type, zeroPoint, shape, [&](int64_t) {
      return zeroPoint + (draw(0, 29) ? draw(-40, 40) : draw(-255, 255));
    });
  }

  /// Below, at and above each whole number of vectors that a tile may have.
  Shape getEdgeWidths() const {
    Shape widths = {1};
    for (int64_t vectors : {1, 2, 3, 4, 8})
      for (int64_t offset : {-1, 0, 1})
        widths.push_back(vectors * GetParam().target.lanes + offset);
    return widths;
  }
};

TEST_P(ContractionTest, MatMulAroundEachTileEdge) {
  int64_t rows = 0;
  for (int64_t columns : getEdgeWidths()) {
    for (Weights kind : {Weights::Trained, drawKind()}) {
      rows = rows % 17 + 1;
      int64_t depth = pick({1, 2, 3, 4, 5, 7, 8, 9, 35, 36, 37, 44});
      addMatMul(kind, {rows, depth}, {depth, columns});
    }
  }
  expectCompiledEqualsInterpreted();
}

TEST_P(ContractionTest, MatMulBroadcastsBatches) {
  for (Weights kind :
       {Weights::AtRunTime, Weights::FloatAtRunTime, Weights::Trained}) {
    addMatMul(kind, {2, 3, 5, 10}, {2, 3, 10, 9});
    addMatMul(kind, {2, 1, 11, 6}, {3, 6, 20});
  }
  addMatMul(Weights::Float, {2, 3, 4}, {4, 5});
  expectCompiledEqualsInterpreted();
}

TEST_P(ContractionTest, ConvAroundEachTileEdge) {
  for (int64_t columns : getEdgeWidths())
    addConv(drawKind(), pick({1, 2, 2, 3}), 1, pick({1, 2, 3, 4, 5, 8, 13}),
            columns);
  for (int64_t channels : {3, 8, 39})
    addConv(Weights::Trained, 2, 1, channels, 2 * GetParam().target.lanes + 3);
  expectCompiledEqualsInterpreted();
}

TEST_P(ContractionTest, LinesOfManyTiles) {
  for (int64_t groups : {1, 1, 1, 1, 1, 1, 9, 9, 9, 9})
    addConv(drawKind(), draw(1, 2), groups, groups == 1 ? 9 : 1,
            groups == 1 ? 10 : 1, draw(50, 90));
  expectCompiledEqualsInterpreted();
}

TEST_P(ContractionTest, Wide3x3ConvOfEvenAndOddSizes) {
  for (Weights kind : {Weights::Trained, Weights::FullRange,
                       Weights::Asymmetric, Weights::FullRange}) {
    Shape input = {draw(1, 2), draw(13, 16), draw(13, 16), pick({64, 65, 98})};
    Window window = {{3, 1, 1, draw(0, 2), draw(0, 1)},
                     {3, 1, 1, draw(-1, 1), draw(1, 2)}};
    Value activations = addActivations(kind, input);
    Value weights = addWeights(kind, {pick({61, 64}), 3, 3, input[3]}, 0);
    addOutput(addEpilogue(
                  kind, graph.conv(activations, weights, std::nullopt, window),
                  9 * input[3]),
              formatShape(input));
  }
  expectCompiledEqualsInterpreted();
}

// Winograd's algorithm holds 26 bits: 114 channels of these fit, and 115 do
// not.
TEST_P(ContractionTest, Wide3x3ConvAroundItsAccumulatorLimit) {
  for (int64_t channels : {114, 115}) {
    Value input = addCodesFrom(false, CodeType::U8, 0, {1, 12, 12, channels},
                               [](int64_t) { return 255; });
    Value weights =
        addCodesFrom(true, CodeType::I8, 0, {32, 3, 3, channels},
                     [&](int64_t i) { return i < 9 * channels ? 127 : -128; });
    addOutput(graph.conv(input, weights, std::nullopt,
                         {{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}}),
              std::to_string(channels));
  }
  expectCompiledEqualsInterpreted();
  EXPECT_EQ(selectForms("x86-avx2"),
            (llvm::SmallVector<KernelForm>{KernelForm::Winograd,
                                           KernelForm::Direct}));
}

TEST_P(ContractionTest, SmallInputsWithRareOutliers) {
  for (auto [type, zeroPoint] : {std::pair{CodeType::U8, 0},
                                 {CodeType::U8, 21},
                                 {CodeType::U8, 117},
                                 {CodeType::I8, 0},
                                 {CodeType::I8, -128}}) {
    int64_t depth = pick({128, 171, 1090});
    addOutput(graph.matmul(addCalmActivations(type, zeroPoint, {11, depth}),
                           addWeights(Weights::FullRange, {depth, 50}, 1)),
              llvm::formatv("depth {0}, zero point {1}", depth, zeroPoint));
    int64_t groups = draw(1, 2);
    Value input = addCalmActivations(type, zeroPoint, {1, 6, 7, groups * 134});
    addOutput(
        graph.conv(input,
                   addWeights(Weights::FullRange, {groups * 19, 3, 2, 134}, 0),
                   std::nullopt, {{3, 2, 1, 1, 1}, {2, 1, 1, 0, 1}}, groups),
        llvm::formatv("{0} groups, zero point {1}", groups, zeroPoint));
  }
  expectCompiledEqualsInterpreted();
}

// Parallel vectors meet the Cauchy-Schwarz bound, and each row is one code
// higher than the last, so some block's sum is just past 16 bits.
TEST_P(ContractionTest, EqualCodesAroundTheSixteenBitLimit) {
  for (int32_t zeroPoint : {0, 128}) {
    Value input = addCodesFrom(false, CodeType::U8, zeroPoint, {256, 128},
                               [](int64_t i) { return i / 128; });
    Value weights = addCodesFrom(true, CodeType::I8, 0, {128, 256},
                                 [](int64_t i) { return i % 256 - 128; });
    addOutput(graph.matmul(input, weights), std::to_string(zeroPoint));
  }
  expectCompiledEqualsInterpreted();
}

TEST_P(ContractionTest, FloatConvAfterRelu) {
  for (int64_t size : {1, 3, 3}) {
    Shape input = {draw(1, 2), draw(11, 13), draw(11, 13), pick({64, 128})};
    int64_t outputs = pick({64, 70});
    WindowAxis axis{size, draw(1, 2), 1, size / 2, size / 2};
    Value rectified =
        graph.elementwise(Function::Relu, addInput(ElementType::F32, input));
    Value weights =
        addWeights(Weights::Float, {outputs, size, size, input[3]}, 0);
    Value bias = graph.constant(drawTensor(ElementType::F32, outputs));
    addOutput(graph.conv(rectified, weights, bias, {axis, axis}),
              formatShape(input));
  }
  expectCompiledEqualsInterpreted();
}

TEST_P(ContractionTest, GroupedConv) {
  for (int left = 8; left > 0; --left)
    addConv(drawKind(), pick({1, 2}), draw(2, 4), pick({1, 3, 4, 6}),
            pick({2, 8, 11}));
  expectCompiledEqualsInterpreted();
}

TEST_P(ContractionTest, DepthwiseAroundEachTileEdge) {
  for (int64_t channels : getEdgeWidths())
    addConv(drawKind(), pick({1, 2, 2}), channels + (channels == 1), 1, 1);
  expectCompiledEqualsInterpreted();
}

TEST_P(ContractionTest, DepthwiseWindowsOfUsualSizes) {
  for (auto [size, stride] :
       {std::pair{3, 1}, {3, 2}, {5, 1}, {5, 2}, {7, 1}}) {
    Weights kind =
        pick({Weights::FullRange, Weights::FullRange, Weights::Asymmetric});
    int64_t channels = pick({24, 64, 75});
    WindowAxis axis{size, stride, 1, size / 2, size / 2};
    Value input = addActivations(kind, {2, 5, draw(14, 23), channels});
    Value sum =
        graph.conv(input, addWeights(kind, {channels, size, size, 1}, 0),
                   std::nullopt, {axis, axis}, channels);
    addOutput(addEpilogue(kind, sum, int64_t{size} * size),
              llvm::formatv("size {0}, stride {1}", size, stride));
  }
  expectCompiledEqualsInterpreted();
}

TEST_P(ContractionTest, DepthwiseWindowsInBands) {
  for (const Window &window :
       std::vector<Window>{{{9, 1, 1, 4, 4}, {9, 1, 1, 4, 4}},
                           {{6, 2, 2, 0, 5}, {7, 3, 2, 9, 1}},
                           {{41, 1, 1, 20, 20}, {1, 1, 1, 0, 0}},
                           {{4, 1, 1, 0, 0}, {13, 2, 1, 0, 0}}}) {
    Weights kind = pick({Weights::FullRange, Weights::Asymmetric});
    int64_t channels = pick({5, 64, 75});
    int64_t height = window[0].size, width = window[1].size;
    Value input = addActivations(kind, {2, 7, draw(14, 23), channels});
    Value sum =
        graph.conv(input, addWeights(kind, {channels, height, width, 1}, 0),
                   std::nullopt, window, channels);
    addOutput(addEpilogue(kind, sum, height * width),
              llvm::formatv("{0} x {1}", height, width));
  }
  expectCompiledEqualsInterpreted();
}

TEST_P(ContractionTest, ExtremeCodesNeverSaturate) {
  for (int32_t zeroPoint : {0, 128, 255}) {
    // Each pair of codes meets each pair of weights.
    auto extreme = [](int64_t number, int64_t i) {
      constexpr int64_t codes[] = {0, 1, 64, 65, 128, 129, 192, 193, 255};
      return codes[i % 2 ? number % 9 : number / 9];
    };
    Value input = addCodesFrom(false, CodeType::U8, zeroPoint, {81, 64},
                               [&](int64_t i) { return extreme(i / 64, i); });
    Value weights =
        addCodesFrom(true, CodeType::I8, 0, {64, 81},
                     [&](int64_t i) { return extreme(i % 81, i / 81) - 128; });
    addOutput(graph.matmul(input, weights), std::to_string(zeroPoint));
  }
  expectCompiledEqualsInterpreted();
}

TEST_P(ContractionTest, EmptyAndDeepSums) {
  addMatMul(Weights::FloatAtRunTime, {3, 0}, {0, 5});
  addMatMul(Weights::Float, {0, 4}, {4, 5});
  addMatMul(Weights::Trained, {9, 30001}, {30001, 25});
  expectCompiledEqualsInterpreted();
}

TEST_P(ContractionTest, SixteenBitInputs) {
  using enum Weights;
  codeBits = 16;
  for (Weights kind : {Trained, FullRange, Asymmetric}) {
    addMatMul(kind, {draw(1, 17), 1}, {1, pick(getEdgeWidths())});
    int64_t depth = pick({7, 255, 513, 1031});
    addMatMul(kind, {draw(1, 17), depth}, {depth, pick(getEdgeWidths())});
    addConv(kind, pick({1, 2}), 1, pick({1, 3, 13}), pick(getEdgeWidths()));
    addConv(kind, 2, draw(1, 3), pick({70, 150, 601}), pick({2, 11}));
    for (int64_t spatial : {1, 2})
      addConv(kind, spatial, pick(getEdgeWidths()) + 1, 1, 1);
  }
  expectCompiledEqualsInterpreted();
}

TEST_P(ContractionTest, MatMulOfActivationsOfEitherWidth) {
  for (auto [first, second] : {std::pair{16, 16}, {16, 8}, {8, 16}}) {
    for (int64_t depth : {draw(1, 9), draw(250, 600)}) {
      codeBits = first;
      Value lhs = addActivations(Weights::AtRunTime, {2, 5, depth});
      codeBits = second;
      Value rhs = addActivations(Weights::AtRunTime, {2, depth, draw(1, 20)});
      addOutput(
          graph.matmul(lhs, rhs),
          llvm::formatv("{0} by {1} bits, depth {2}", first, second, depth));
    }
  }
  expectCompiledEqualsInterpreted();
}

// Every product is about as large as it can be, so a block that is one step too
// long overflows.
TEST_P(ContractionTest, SixteenBitExtremesNeverOverflow) {
  using enum CodeType;
  for (auto [type, zeroPoint] : {std::pair{I16, 0}, {U16, 65535}}) {
    auto add = [&](bool isConstant, CodeType codes, int32_t zero,
                   const Shape &shape) {
      return addCodesFrom(isConstant, codes, zero, shape, [&](int64_t) {
        return getFullRange(codes).min + (draw(0, 999) == 0);
      });
    };
    auto addInputs = [&](const Shape &shape) {
      return add(false, type, zeroPoint, shape);
    };
    int32_t zero = zeroPoint ? 127 : 0;
    for (int64_t depth : {512, 65793})
      addOutput(
          graph.matmul(addInputs({2, depth}), add(true, I8, zero, {depth, 3})),
          llvm::formatv("depth {0}", depth));
    addOutput(
        graph.matmul(addInputs({2, 999}), add(true, type, zeroPoint, {999, 3})),
        "16-bit weights");
    for (int64_t channels : {64, 128, 256, 1024})
      addOutput(graph.conv(addInputs({1, 4, 4, channels}),
                           add(true, I8, zero, {2, 3, 3, channels}),
                           std::nullopt, {{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}}),
                llvm::formatv("{0} channels", channels));
    addOutput(graph.conv(addInputs({1, 601, 16}),
                         add(true, I8, zero, {16, 600, 1}), std::nullopt,
                         {{600, 1, 1, 1, 0}}, 16),
              "depthwise");
  }
  expectCompiledEqualsInterpreted();
}

INSTANTIATE_TEST_SUITE_P(Targets, ContractionTest,
                         testing::ValuesIn(getTargetCases()), nameTargetCase);

} // namespace
} // namespace qopt
