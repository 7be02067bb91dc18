#include "Kernels/GraphTest.h"

#include <cfloat>
#include <cmath>

using namespace mlir;

namespace qopt {
namespace {

using enum Function;

class ElementwiseTest : public GraphTest {
protected:
  static constexpr int64_t length = 1501;

  /// Ordinary values, ties, special values and arbitrary bit patterns.
  Value addFloats() {
    Tensor values = drawTensor(ElementType::F32, length);
    for (float &value : values.getValues<float>())
      value = pick(
          {value, value * 50, std::round(value * 8) / 2,
           llvm::bit_cast<float>(static_cast<uint32_t>(draw(0, UINT32_MAX))),
           pick({0.0F, -0.0F, 1.0F, -1.0F, INFINITY, -INFINITY, NAN, FLT_MAX,
                 FLT_MIN, FLT_TRUE_MIN, 0x1p31F, -87.4F, 88.8F})});
    return addInput(std::move(values));
  }

  /// Small values meet often, and all bits set is -1.
  Value addValues(ElementType type) {
    if (type == ElementType::F32)
      return addFloats();
    Tensor values = drawTensor(type, length);
    size_t width = getByteWidth(type);
    for (size_t i = 0;
         type != ElementType::Bool && i < values.getBytes().size();
         i += 2 * width) {
      MutableArrayRef<char> element = values.getBytes().slice(i, width);
      llvm::fill(element, pick<char>({0, -1}));
      if (draw(0, 3) == 0)
        element.back() ^= '\x80';
    }
    return addInput(std::move(values));
  }

  void addFunctions(ElementType type, size_t arity,
                    ArrayRef<Function> functions) {
    SmallVector<Value> operands;
    while (operands.size() < arity)
      operands.push_back(addValues(type));
    for (Function function : functions)
      addOutput(graph.elementwise(function, operands),
                (stringifyFunction(function) + " of " + getName(type)).str());
  }
};

TEST_P(ElementwiseTest, Floats) {
  addFunctions(ElementType::F32, 1,
               {Neg, Abs, Relu, Sqrt, Exp, Log, Erf, Tanh, Sigmoid, Sin, Cos,
                Floor, Ceil, Round});
  addFunctions(ElementType::F32, 2,
               {Add, Sub, Mul, Div, Pow, Min, Max, Equal, Less, LessEqual});
  addFunctions(ElementType::F32, 3, {Fma, Clamp});
  expectCompiledEqualsInterpreted();
}

TEST_P(ElementwiseTest, IntegersAndBools) {
  for (ElementType type : {ElementType::I8, ElementType::U8, ElementType::U16,
                           ElementType::I32, ElementType::I64}) {
    addFunctions(type, 1, {Neg, Abs, Relu});
    addFunctions(type, 2,
                 {Add, Sub, Mul, Div, Min, Max, Equal, Less, LessEqual, BitAnd,
                  BitOr, BitXor});
    addFunctions(type, 3, {Clamp});
    addOutput(graph.elementwise(Select, {addValues(ElementType::Bool),
                                         addValues(type), addValues(type)}),
              "select");
  }
  addFunctions(ElementType::Bool, 1, {Not});
  addFunctions(ElementType::Bool, 2, {And, Or, Equal, Less});
  expectCompiledEqualsInterpreted();
}

TEST_P(ElementwiseTest, Casts) {
  using enum ElementType;
  for (ElementType from : {F32, I8, U8, I16, U16, I32, I64, Bool}) {
    Value values = addValues(from);
    for (ElementType to : {F32, I8, U8, I16, U16, I32, I64, Bool})
      addOutput(graph.elementwise(Cast, values, getMlirType(&context, to)),
                (getName(from) + " to " + getName(to)).str());
  }
  expectCompiledEqualsInterpreted();
}

TEST_P(ElementwiseTest, Conversions) {
  Value floats = addFloats();
  for (float scale : {1.0F, 0.5F, 0.1F, 0.0021485486F}) {
    addOutput(graph.quantize(floats, drawCodeType(scale)), "quantize");
    addOutput(graph.quantize(floats, drawCodeType(scale), /*divide=*/true),
              "quantize by division");
    addOutput(graph.dequantize(addCodes(drawCodeType(scale), length)),
              "dequantize");
  }
  Quantization channels{CodeType::I8, {-100, 127}, {}, 0};
  for (int32_t channel : llvm::seq(19))
    channels.params.push_back(
        {0.25F * static_cast<float>(1 + channel), 7 * channel - 60});
  Type type = channels.getElementType(&context);
  addOutput(graph.quantize(graph.reshape(floats, {19, 79}), type),
            "quantize channels");
  addOutput(graph.dequantize(addCodes(type, {19, 5})), "dequantize channels");
  expectCompiledEqualsInterpreted();
}

TEST_P(ElementwiseTest, SixteenBitConversions) {
  codeBits = 16;
  Value floats = addFloats();
  for (float scale : {256.0F, 128.0F, 0.1F, 0.0021485486F}) {
    addOutput(graph.quantize(floats, drawCodeType(scale)), "quantize");
    addOutput(graph.dequantize(addCodes(drawCodeType(scale), length)),
              "dequantize");
  }
  expectCompiledEqualsInterpreted();
}

TEST_P(ElementwiseTest, AfterContractions) {
  auto add = [&](const Shape &shape) {
    return addInput(ElementType::F32, shape);
  };
  auto addWeights = [&](const Shape &shape) {
    return graph.constant(drawTensor(ElementType::F32, shape));
  };
  int64_t width = draw(8, 70);
  Window window = {{3, 1, 1, 1, 1}, {3, 1, 1, 1, 1}};
  auto multiply = [&] {
    return graph.matmul(add({2, 5, 7, 9}), addWeights({9, width}));
  };
  for (Value sum :
       {multiply(),
        graph.conv(add({2, 5, 7, 4}), addWeights({width, 3, 3, 4}),
                   addWeights({width}), window),
        graph.conv(add({2, 5, 7, width}), addWeights({width, 3, 3, 1}),
                   std::nullopt, window, width)}) {
    Value scaled = graph.elementwise(Mul, {sum, add({width})});
    // Half of these are NaN.
    Value roots = graph.elementwise(Neg, graph.elementwise(Sqrt, scaled));
    addOutput(graph.elementwise(Div, {add({2, 1, 7, 1}), roots}), "a chain");
  }
  addOutput(graph.elementwise(Less, {multiply(), multiply()}), "bools");
  expectCompiledEqualsInterpreted();
}

TEST_P(ElementwiseTest, Broadcasting) {
  int64_t vector = 4 * GetParam().target.lanes;
  for (int64_t width : {int64_t{1}, int64_t{3}, vector - 1, vector, vector + 1,
                        64 * vector + 1}) {
    auto addOperand = [&] {
      Shape shape = {pick({1, 2}), pick({1, 3}),
                     pick({int64_t{1}, width, width})};
      return addInput(ElementType::F32, ArrayRef(shape).drop_front(draw(0, 3)));
    };
    addOutput(
        graph.elementwise(Fma, {addOperand(), addOperand(), addOperand()}),
        "width " + std::to_string(width));
  }
  expectCompiledEqualsInterpreted();
}

INSTANTIATE_TEST_SUITE_P(Targets, ElementwiseTest,
                         testing::ValuesIn(getTargetCases()), nameTargetCase);

} // namespace
} // namespace qopt
