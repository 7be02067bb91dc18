#include "Export/Onnx/RuntimeForm.h"

#include "Export/Onnx/Graph.h"
#include "IR/Analysis/Activations.h"
#include "IR/Dialect/Codes.h"
#include "IR/Dialect/GraphBuilder.h"
#include "IR/Dialect/Graphs.h"
#include "IR/Interpreter/Interpreter.h"
#include "IR/Interpreter/Scalar.h"
#include "IR/Rewrite/Rewriting.h"

#include "mlir/Transforms/WalkPatternRewriteDriver.h"

#include <cmath>

using namespace mlir;

namespace qopt::onnx_export {
namespace {

/// The 8-bit codes that `value` was dequantized from, or null.
Value getByteCodes(Value value) {
  while (auto transpose = value.getDefiningOp<TransposeOp>())
    value = transpose.getInput();
  auto dequantize = value.getDefiningOp<DequantizeOp>();
  if (!dequantize ||
      getBitWidth(Quantization::of(dequantize.getInput()).type) != 8)
    return {};
  return dequantize.getInput();
}

/// The floats that codes with one scale can stand for.
Range getRange(Value codes) {
  Quantization type = Quantization::of(codes);
  return {dequantize(type.codes.min, type.params[0]),
          dequantize(type.codes.max, type.params[0])};
}

//===----------------------------------------------------------------------===//
// Results
//===----------------------------------------------------------------------===//

/// Drops a ReLU or a clamp if quantizing clamps at least as tightly.
LogicalResult dropImpliedClamp(QuantizeOp op, PatternRewriter &rewriter) {
  if (!isPerTensorByte(op.getType()) ||
      !isClampImplied(op.getInput().getDefiningOp(), op))
    return rewriter.notifyMatchFailure(op, "follows no clamp that it implies");
  rewriter.modifyOpInPlace(op, [&] {
    op.getInputMutable().assign(op.getInput().getDefiningOp()->getOperand(0));
  });
  return success();
}

/// Dequantizing and quantizing again would be all that is left of a transpose
/// that only changes the layout.
LogicalResult transposeCodes(QuantizeOp op, PatternRewriter &rewriter) {
  auto transpose = op.getInput().getDefiningOp<TransposeOp>();
  auto source =
      transpose ? transpose.getInput().getDefiningOp<DequantizeOp>() : nullptr;
  if (!source || !isPerTensorByte(op.getType()) ||
      getElementType(source.getInput()) != getElementType(op.getResult()))
    return rewriter.notifyMatchFailure(op, "does not undo a dequantize");
  rewriter.replaceOpWithNewOp<TransposeOp>(op, op.getType(), source.getInput(),
                                           transpose.getPermutation());
  return success();
}

bool isIntegerConv(Value value) {
  auto conv = value.getDefiningOp<ConvOp>();
  return conv && conv->hasOneUse() && getByteCodes(conv.getInput()) &&
         getByteCodes(conv.getWeight());
}

/// Rounds the operand to codes of `type` on its way.
void requantize(OpOperand &operand, const Quantization &type,
                PatternRewriter &rewriter) {
  Operation *user = operand.getOwner();
  rewriter.setInsertionPointAfterValue(operand.get());
  GraphBuilder graph(rewriter, operand.get().getLoc());
  Value rounded = graph.dequantize(
      graph.quantize(operand.get(), type.getElementType(user->getContext())));
  rewriter.modifyOpInPlace(user, [&] { operand.set(rounded); });
}

/// An integer convolution of ONNX ends in codes. Where ours goes on to a clamp
/// or a residual add, this finds a scale for what lies between.
LogicalResult quantizeConvResult(QuantizeOp op, PatternRewriter &rewriter) {
  if (!isPerTensorByte(op.getType()) || !op.getInput().hasOneUse())
    return rewriter.notifyMatchFailure(op, "does not end a pattern");
  Quantization type = Quantization::of(op.getResult());
  type.codes = getFullRange(type.type);
  OpOperand *operand = &op.getInputMutable();
  if (getClampBounds(operand->get().getDefiningOp())) {
    operand = &operand->get().getDefiningOp()->getOpOperand(0);
    // Rounding and clamping commute, so this changes no result.
    if (isIntegerConv(operand->get())) {
      requantize(*operand, type, rewriter);
      return success();
    }
  }

  auto add = operand->get().getDefiningOp<ElementwiseOp>();
  if (!add || add.getFunction() != Function::Add || !add->hasOneUse())
    return rewriter.notifyMatchFailure(op, "does not follow an add");
  for (unsigned side : {0, 1}) {
    Value residual = getByteCodes(add->getOperand(1 - side));
    if (!isIntegerConv(add->getOperand(side)) || !residual ||
        !isPerTensorByte(residual.getType()))
      continue;
    // Outside this range the sum saturates, whatever the residual is.
    Range sum = getRange(op.getResult());
    Range addend = getRange(residual);
    type.params[0] = chooseQParams({sum.min - addend.max, sum.max - addend.min},
                                   {type.codes});
    requantize(add->getOpOperand(side), type, rewriter);
    return success();
  }
  return rewriter.notifyMatchFailure(op, "adds no codes to a convolution");
}

//===----------------------------------------------------------------------===//
// Biases
//===----------------------------------------------------------------------===//

/// Moves each channel of `codes` from its scale in `from` to that in `to`.
void rescale(Tensor &codes, const Quantization &from, const Quantization &to) {
  int64_t run = reference::getStrides(codes.getShape())[*to.axis];
  for (int64_t offset : llvm::seq(codes.size())) {
    int64_t channel = offset / run % std::ssize(to.params);
    float real = dequantize(reference::load(codes, offset).integer,
                            from.getChannel(channel));
    reference::store(codes, offset,
                     {.integer = quantize(real, to.params[channel], to.codes)});
  }
}

/// For each index along `axis`, whether all its weights are 0.
SmallVector<bool> findZeroChannels(const Tensor &codes,
                                   const Quantization &type, int64_t axis) {
  SmallVector<bool> isZero(codes.getShape()[axis], true);
  int64_t run = reference::getStrides(codes.getShape())[axis];
  for (int64_t offset : llvm::seq(codes.size())) {
    int64_t channel = offset / run % std::ssize(isZero);
    isZero[channel] &= reference::load(codes, offset).integer ==
                       type.getChannel(channel).zeroPoint;
  }
  return isZero;
}

/// Stores a bias as codes of the sum's scale. Where that is so fine that they
/// would overflow, the weights get a wider scale. Where the weights are 0, and
/// their scale is arbitrary, they get the one that suits the bias.
template <typename Op>
LogicalResult quantizeBias(Op op, PatternRewriter &rewriter) {
  auto weight = op.getWeight().template getDefiningOp<DequantizeOp>();
  Value input = getByteCodes(op.getInput());
  if (!op.getBias() || !input || !isPerTensorByte(input.getType()) || !weight ||
      !getByteCodes(weight))
    return rewriter.notifyMatchFailure(op, "has no bias to add to integers");
  std::optional<Tensor> bias = evaluateConstant(op.getBias());
  std::optional<Tensor> codes = evaluateConstant(weight.getInput());
  Quantization inputType = Quantization::of(input);
  Quantization oldType = Quantization::of(weight.getInput());
  int64_t axis = op.getWeightOperand()->channelAxis;
  // The products and the bias get half of the accumulator each.
  constexpr double maxBiasCode = 1 << 30;
  if (!bias || !codes || bias->size() == 0 ||
      oldType.axis.value_or(axis) != axis ||
      !fitsAccumulator(2 * op.getReductionDepth() + 1, inputType, oldType))
    return rewriter.notifyMatchFailure(op, "has no room for a constant bias");

  float inputScale = inputType.params[0].scale;
  SmallVector<bool> isZero = findZeroChannels(*codes, oldType, axis);
  Quantization weightType{oldType.type, oldType.codes, {}, axis};
  Quantization biasType{CodeType::I32, getFullRange(CodeType::I32), {}, 0};
  SmallVector<double> biasCodes;
  bool isRescaled = false;
  for (auto [channel, value] : llvm::enumerate(bias->getValues<float>())) {
    QParams params = oldType.getChannel(channel);
    auto finest =
        static_cast<float>(std::abs(value) / maxBiasCode / inputScale);
    if (params.scale < finest || (isZero[channel] && std::isnormal(finest))) {
      params.scale = finest;
      isRescaled = true;
    }
    float scale = inputScale * params.scale;
    if (!std::isfinite(value) || !std::isnormal(scale))
      return rewriter.notifyMatchFailure(op, "has no scale for its bias");
    weightType.params.push_back(params);
    biasType.params.push_back({scale});
    biasCodes.push_back(std::nearbyint(static_cast<double>(value) / scale));
  }

  GraphBuilder graph(rewriter, op.getLoc());
  auto store = [&](const Tensor &contents, const Quantization &type) {
    return graph.dequantize(
        graph.constant(contents, type.getElementType(op.getContext())));
  };
  if (isRescaled) {
    rescale(*codes, oldType, weightType);
  } else if (!oldType.axis) {
    biasType.axis.reset();
    biasType.params.truncate(1);
  }
  rewriter.modifyOpInPlace(op, [&] {
    if (isRescaled)
      op.getWeightMutable().assign(store(*codes, weightType));
    op.getBiasMutable().assign(
        store(makeTensor(ElementType::I32, bias->size(), biasCodes), biasType));
  });
  return success();
}

//===----------------------------------------------------------------------===//
// Conversions of i32, which ONNX has only as a dequantize with zero point 0
//===----------------------------------------------------------------------===//

/// The scales and the zero points of `codes`, shaped to broadcast against it.
std::pair<Value, Value> getParameters(GraphBuilder &graph, Value codes) {
  Quantization type = Quantization::of(codes);
  Shape shape(getRank(codes), 1);
  if (type.axis)
    shape[*type.axis] = std::ssize(type.params);
  auto create = [&](auto field) {
    auto values = llvm::map_to_vector(
        type.params, [&](QParams params) -> double { return params.*field; });
    return graph.constant(makeTensor(ElementType::F32, shape, values));
  };
  return {create(&QParams::scale), create(&QParams::zeroPoint)};
}

LogicalResult expandWideQuantize(QuantizeOp op, PatternRewriter &rewriter) {
  Quantization type = Quantization::of(op.getResult());
  if (type.type != CodeType::I32)
    return rewriter.notifyMatchFailure(op, "is a QuantizeLinear");
  using enum Function;
  GraphBuilder graph(rewriter, op.getLoc());
  auto [scales, zeroPoints] = getParameters(graph, op);
  Value centered =
      graph.elementwise(Round, graph.elementwise(Div, {op.getInput(), scales}));
  Value codes = graph.elementwise(
      Clamp, {graph.elementwise(Add, {centered, zeroPoints}),
              graph.scalar(type.codes.min), graph.scalar(type.codes.max)});
  rewriter.replaceOp(
      op, graph.bitcast(graph.elementwise(Cast, codes, rewriter.getI32Type()),
                        getElementType(op.getResult())));
  return success();
}

LogicalResult expandWideDequantize(DequantizeOp op, PatternRewriter &rewriter) {
  Quantization type = Quantization::of(op.getInput());
  if (type.type != CodeType::I32 ||
      llvm::all_of(type.params, [](QParams p) { return p.zeroPoint == 0; }))
    return rewriter.notifyMatchFailure(op, "is a DequantizeLinear");
  using enum Function;
  GraphBuilder graph(rewriter, op.getLoc());
  auto [scales, zeroPoints] = getParameters(graph, op.getInput());
  Value codes = graph.elementwise(
      Cast, graph.bitcast(op.getInput(), rewriter.getI32Type()),
      rewriter.getF32Type());
  rewriter.replaceOp(
      op, graph.elementwise(
              Mul, {graph.elementwise(Sub, {codes, zeroPoints}), scales}));
  return success();
}

} // namespace

void rewriteForRuntimes(func::FuncOp function) {
  // One at a time, since each counts the users that the one before left.
  auto apply = [&](auto... rewrites) {
    RewritePatternSet patterns(function.getContext());
    (patterns.add(rewrites), ...);
    walkAndApplyPatterns(function, std::move(patterns));
    for (Block *graph : collectGraphs(function.front()))
      eraseDeadOps(*graph);
  };
  apply(expandWideQuantize, expandWideDequantize, transposeCodes,
        dropImpliedClamp);
  apply(quantizeConvResult, quantizeBias<ConvOp>, quantizeBias<MatMulOp>);
}

} // namespace qopt::onnx_export
