// The ops that compute new values, apart from those with a window.

#include "Export/Onnx/Exporter.h"
#include "IR/Dialect/Constants.h"
#include "IR/Interpreter/Scalar.h"

#include "llvm/ADT/StringExtras.h"

#include <cmath>

using namespace mlir;

namespace qopt::onnx_export {

//===----------------------------------------------------------------------===//
// Elementwise ops
//===----------------------------------------------------------------------===//

static Name writeCast(Graph &out, Name x, ElementType from, ElementType to) {
  // Ours saturates, where ONNX's is undefined.
  if (from == ElementType::F32 && to != from && to != ElementType::Bool) {
    auto [lowest, highest] = reference::getLimits(to);
    auto top = static_cast<float>(highest);
    x = out.add("Clip",
                {x, out.scalar(static_cast<double>(lowest)),
                 out.scalar(isNarrow(to) ? top : std::nextafter(top, 0.0F))});
  }
  return out.cast(x, to);
}

/// Applies `function` to tensors of `type`.
static Name apply(Graph &out, Function function, ArrayRef<Name> x,
                  ElementType type) {
  using enum Function;
  switch (function) {
  case Fma:
  case BatchNorm:
    return out.add("Add", {out.add("Mul", {x[0], x[1]}), x[2]});
  case Clamp:
    return out.add("Min", {out.add("Max", {x[0], x[1]}), x[2]});
  case Relu:
    return type == ElementType::F32
               ? out.add("Relu", x)
               : out.add("Max", {x[0], out.scalar(0, type)});
  case LessEqual:
    return out.add("LessOrEqual", x);
  case Select:
    return out.add("Where", x);
  case BitAnd:
    return out.add("BitwiseAnd", x);
  case BitOr:
    return out.add("BitwiseOr", x);
  case BitXor:
    return out.add("BitwiseXor", x);
  default:
    // The rest have ONNX's names.
    return out.add(llvm::convertToCamelFromSnakeCase(
                       stringifyFunction(function), /*capitalizeFirst=*/true),
                   x);
  }
}

/// A clamp between two numbers is a Clip, which runtimes fuse.
static std::optional<Name> writeClip(Exporter &out, ElementwiseOp op,
                                     const Layout &layout) {
  if (op.getFunction() != Function::Clamp)
    return std::nullopt;
  Value x = op.getInputs()[0];
  std::optional<float> min = getFloatSplat(op.getInputs()[1]);
  std::optional<float> max = getFloatSplat(op.getInputs()[2]);
  if (!min || !max || x.getType() != op.getType())
    return std::nullopt;
  return out.add("Clip",
                 {out.get(x, layout), out.scalar(*min), out.scalar(*max)});
}

Placed write(Exporter &out, ElementwiseOp op) {
  Layout layout = out.chooseLayout(op.getInputs(), getRank(op));
  if (std::optional<Name> clip = writeClip(out, op, layout))
    return {*clip, layout};
  auto x = llvm::map_to_vector(op.getInputs(), [&](Value input) {
    return out.getBroadcast(input, layout);
  });
  Function function = op.getFunction();
  ElementType type = getStoredType(op.getInputs().back());
  ElementType resultType = getStoredType(op);
  auto withUnitScale = [](Value codes) {
    Quantization quantization = Quantization::of(codes);
    quantization.params[0].scale = 1;
    return quantization;
  };

  using enum Function;
  if (function == Cast)
    return {writeCast(out, x[0], type, resultType), layout};
  if (function == Encode)
    return {writeQuantize(out, x[0], withUnitScale(op)), layout};
  if (function == Decode)
    return {writeDequantize(out, x[0], withUnitScale(op.getInputs()[0])),
            layout};
  if (!isNarrow(type) || llvm::is_contained({And, Or, Not}, function))
    return {apply(out, function, x, type), layout};

  for (Name &operand : llvm::drop_begin(x, function == Select))
    operand = out.cast(operand, ElementType::I32);
  Name result = apply(out, function, x, ElementType::I32);
  bool compares = llvm::is_contained({Equal, Less, LessEqual}, function);
  return {compares ? result : out.cast(result, resultType), layout};
}

//===----------------------------------------------------------------------===//
// Matrix products
//===----------------------------------------------------------------------===//

bool takesBias(Value weight, Value bias) {
  // ONNX Runtime would round a float bias to int32, even if that overflows.
  return bias && (!weight.getDefiningOp<DequantizeOp>() ||
                  bias.getDefiningOp<DequantizeOp>());
}

Placed write(Exporter &out, MatMulOp op) {
  Layout layout = getPlainLayout(getRank(op));
  Name input = out.get(op.getInput());
  Name weight =
      out.getWeight(op.getWeight(), getPlainLayout(getRank(op.getWeight())));
  if (holdsCodes(op.getInput()))
    return {out.add("MatMulInteger",
                    {input, weight, writeZeroPoints(out, op.getInput()),
                     writeZeroPoints(out, op.getWeight())}),
            layout};
  Value bias = op.getBias();
  if (getRank(op) == 2 && takesBias(op.getWeight(), bias))
    return {out.add("Gemm", {input, weight, out.get(bias)}), layout};
  Name product = out.add("MatMul", {input, weight});
  out.nameAfterScope(product);
  return {bias ? out.add("Add", {product, out.get(bias)}) : product, layout};
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

Placed write(Exporter &out, ReduceOp op) {
  Layout layout = out.getLayout(op.getInput());
  Name input = out.get(op.getInput(), layout);
  Shape axes;
  for (int64_t axis : op.getAxes())
    axes.push_back(findAxis(layout, axis));
  llvm::sort(axes);
  // Of the two spellings, only this one has an integer kernel in ONNX Runtime.
  if (op.getCombiner() == Combiner::Mean && getRank(op) > 3 &&
      llvm::equal(axes, llvm::seq<int64_t>(2, getRank(op))))
    return {out.add("GlobalAveragePool", input), layout};

  ElementType type = getStoredType(op);
  if (isNarrow(type))
    input = out.cast(input, ElementType::I32);
  Name result =
      out.add(llvm::convertToCamelFromSnakeCase(
                  ("Reduce_" + stringifyCombiner(op.getCombiner())).str()),
              {input, out.integers(axes)});
  return {isNarrow(type) ? out.cast(result, type) : result, layout};
}

Placed write(Exporter &out, SoftmaxOp op) {
  Layout layout = out.getLayout(op.getInput());
  return {out.add("Softmax", out.get(op.getInput(), layout),
                  {{"axis", findAxis(layout, getRank(op) - 1)}}),
          layout};
}

Placed write(Exporter &out, LayerNormOp op) {
  Name input = out.get(op.getInput());
  int64_t size = getShape(op).back();
  Name ones =
      size == anySize
          ? out.add("Expand",
                    {out.scalar(1), out.add("Shape", input, {{"start", -1}})})
          : out.constant(makeTensor(ElementType::F32, size,
                                    SmallVector<double>(size, 1)));
  return {out.add("LayerNormalization", {input, ones},
                  {{"epsilon", op.getEpsilon().convertToFloat()}}),
          getPlainLayout(getRank(op))};
}

/// ONNX has no operator for it before opset 23.
Placed write(Exporter &out, RmsNormOp op) {
  Name x = out.get(op.getInput());
  Name last =
      out.constant(makeTensor(ElementType::I64, 1, SmallVector<double>{-1}));
  Name power = out.add("ReduceMean", {out.add("Mul", {x, x}), last});
  Name root = out.add(
      "Sqrt",
      out.add("Add", {power, out.scalar(op.getEpsilon().convertToFloat())}));
  return {op.getDivide() ? out.add("Div", {x, root})
                         : out.add("Mul", {x, out.add("Reciprocal", root)}),
          getPlainLayout(getRank(op))};
}

} // namespace qopt::onnx_export
