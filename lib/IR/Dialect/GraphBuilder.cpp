#include "IR/Dialect/GraphBuilder.h"

#include "IR/Dialect/Elementwise.h"

#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace qopt {

namespace {

/// A window in the form of op attributes.
struct WindowLists {
  explicit WindowLists(const Window &window) {
    for (const WindowAxis &axis : window) {
      sizes.push_back(axis.size);
      strides.push_back(axis.stride);
      dilations.push_back(axis.dilation);
      padding.push_back(axis.before);
      inputDilations.push_back(axis.inputDilation);
    }
    for (const WindowAxis &axis : window)
      padding.push_back(axis.after);
  }

  /// Null if there are none.
  DenseI64ArrayAttr getInputDilations(Builder &builder) const {
    return llvm::count(inputDilations, 1) == std::ssize(inputDilations)
               ? DenseI64ArrayAttr()
               : builder.getDenseI64ArrayAttr(inputDilations);
  }

  Shape sizes, strides, dilations, padding, inputDilations;
};

} // namespace

Value GraphBuilder::complete(OperationState &state, Type elementType) {
  if (llvm::is_contained(state.operands, Value()))
    return {};
  OwningOpRef<GraphOpInterface> op =
      cast<GraphOpInterface>(Operation::create(state));
  FailureOr<Shape> shape = op->inferShape();
  if (failed(shape))
    return {};
  Operation *built = *op;
  built->getResult(0).setType(RankedTensorType::get(*shape, elementType));
  if (failed(built->getName().verifyInvariants(built)) ||
      failed(built->getName().verifyRegionInvariants(built)))
    return {};
  return builder.insert(op.release())->getResult(0);
}

/// The element type of a value that may be null.
static Type elementOf(Value value, OpBuilder &builder) {
  return value ? getElementType(value) : builder.getF32Type();
}

Value GraphBuilder::constant(const Tensor &contents, Type elementType) {
  return createConstant(builder, location, contents, elementType);
}

Value GraphBuilder::scalar(double value, Type elementType) {
  if (!elementType || elementType.isF32())
    return createFloatConstant(builder, location, {},
                               static_cast<float>(value));
  APSInt integer(64, /*isUnsigned=*/false);
  bool isExact = false;
  // A cast would be undefined for NaN and for numbers out of range.
  APFloat(value).convertToInteger(integer, APFloat::rmTowardZero, &isExact);
  APInt element = APInt(integer).trunc(elementType.getIntOrFloatBitWidth());
  return ConstantOp::create(
      builder, location,
      DenseElementsAttr::get(RankedTensorType::get({}, elementType), element));
}

Value GraphBuilder::elementwise(Function function, ArrayRef<Value> operands,
                                Type resultElement) {
  if (llvm::is_contained(operands, Value()))
    return {};
  if (!resultElement)
    resultElement = inferElementType(function, operands);
  return create<ElementwiseOp>(resultElement, function, operands);
}

Value GraphBuilder::conv(Value input, Value weight, std::optional<Value> bias,
                         const Window &window, int64_t groups) {
  if (bias && !*bias)
    return {};
  WindowLists lists(window);
  return create<ConvOp>(builder.getF32Type(), input, weight,
                        bias.value_or(Value()), ValueRange(), lists.strides,
                        lists.dilations, lists.padding, groups,
                        lists.getInputDilations(builder));
}

Value GraphBuilder::matmul(Value input, Value weight,
                           std::optional<Value> bias) {
  if (bias && !*bias)
    return {};
  return create<MatMulOp>(builder.getF32Type(), input, weight,
                          bias.value_or(Value()), ValueRange());
}

Value GraphBuilder::pool(Combiner combiner, Value input, const Window &window) {
  WindowLists lists(window);
  return create<PoolOp>(elementOf(input, builder), combiner, input,
                        ValueRange(), lists.sizes, lists.strides,
                        lists.dilations, lists.padding);
}

Value GraphBuilder::reduce(Combiner combiner, Value input,
                           ArrayRef<int64_t> axes) {
  Shape remaining(axes);
  llvm::sort(remaining);
  while (!remaining.empty()) {
    Shape run = {remaining.pop_back_val()};
    while (!remaining.empty() && remaining.back() + 1 == run.front())
      run.insert(run.begin(), remaining.pop_back_val());
    input = create<ReduceOp>(elementOf(input, builder), combiner, input,
                             ValueRange(), run);
  }
  return input;
}

Value GraphBuilder::layerNorm(Value input, float epsilon) {
  return create<LayerNormOp>(builder.getF32Type(), input,
                             builder.getF32FloatAttr(epsilon));
}

Value GraphBuilder::rmsNorm(Value input, float epsilon, bool divides) {
  return create<RmsNormOp>(builder.getF32Type(), input,
                           builder.getF32FloatAttr(epsilon),
                           divides ? builder.getUnitAttr() : UnitAttr());
}

Value GraphBuilder::roundRows(Value input) {
  return create<RoundRowsOp>(builder.getF32Type(), input);
}

Value GraphBuilder::blockMatmul(Value input, BlocksAttr weights,
                                bool isInFloat) {
  int64_t depth = input && getRank(input) > 0 ? getShape(input).back() : 0;
  if (depth > 0 && depth < weights.getDepth()) {
    Shape padding(2 * getRank(input));
    padding.back() = weights.getDepth() - depth;
    input = pad(input, padding);
  }
  return create<BlockMatMulOp>(builder.getF32Type(), input, ValueRange(),
                               weights, isInFloat);
}

Value GraphBuilder::blockGather(Value indices, BlocksAttr table,
                                int64_t width) {
  Value rows = create<BlockGatherOp>(builder.getF32Type(), indices, table);
  if (!rows || width == table.getDepth())
    return rows;
  return slice(rows, getRank(rows) - 1, builder.getIndexAttr(0),
               builder.getIndexAttr(width));
}

Value GraphBuilder::attention(ArrayRef<Value> operands,
                              ArrayRef<NamedAttribute> attributes) {
  return create<AttentionOp>(builder.getF32Type(), operands, attributes);
}

Value GraphBuilder::reshape(Value input, ArrayRef<Size> sizes) {
  auto [known, symbolic] = decomposeMixedValues(sizes);
  return create<ReshapeOp>(elementOf(input, builder), input, symbolic, known);
}

Value GraphBuilder::reshape(Value input, ArrayRef<int64_t> sizes) {
  return reshape(input, getAsIndexOpFoldResult(builder.getContext(), sizes));
}

Value GraphBuilder::broadcast(Value input, ArrayRef<Size> sizes) {
  auto [known, symbolic] = decomposeMixedValues(sizes);
  return create<BroadcastOp>(elementOf(input, builder), input, symbolic, known);
}

Value GraphBuilder::transpose(Value input, ArrayRef<int64_t> permutation) {
  if (input && llvm::equal(permutation, llvm::seq(getRank(input))))
    return input;
  return create<TransposeOp>(elementOf(input, builder), input, permutation);
}

Value GraphBuilder::moveAxis(Value input, int64_t from, int64_t to) {
  if (!input)
    return {};
  int64_t rank = getRank(input);
  if (std::min(from, to) < 0 || std::max(from, to) >= rank) {
    emitError(location, "cannot move axis ")
        << from << " to " << to << " in " << formatShape(getShape(input));
    return {};
  }
  Shape permutation = llvm::to_vector(llvm::seq(rank));
  permutation.erase(permutation.begin() + from);
  permutation.insert(permutation.begin() + to, from);
  return transpose(input, permutation);
}

Value GraphBuilder::pad(Value input, ArrayRef<int64_t> padding, double value) {
  return create<PadOp>(elementOf(input, builder), input, padding,
                       APFloat(value));
}

Value GraphBuilder::slice(Value input, int64_t axis, Size first, Size count,
                          int64_t step) {
  auto [known, symbolic] = decomposeMixedValues({first, count});
  return create<SliceOp>(elementOf(input, builder), input, axis, symbolic,
                         known, step);
}

Value GraphBuilder::gather(Value input, Value indices, int64_t axis) {
  return create<GatherOp>(elementOf(input, builder), input, indices, axis);
}

Value GraphBuilder::concat(ArrayRef<Value> inputs, int64_t axis) {
  return create<ConcatOp>(
      elementOf(inputs.empty() ? Value() : inputs[0], builder), inputs, axis);
}

Value GraphBuilder::iota(Size first, Size count) {
  auto [known, symbolic] = decomposeMixedValues({first, count});
  return create<IotaOp>(builder.getI64Type(), symbolic, known);
}

Value GraphBuilder::cumulative(Function function, Value input, int64_t axis) {
  return create<CumulativeOp>(elementOf(input, builder), function, input, axis);
}

Value GraphBuilder::scatter(Value input, Value indices, Value updates,
                            std::optional<Function> function) {
  return create<ScatterOp>(
      elementOf(input, builder), input, indices, updates,
      function ? FunctionAttr::get(builder.getContext(), *function)
               : FunctionAttr());
}

Value GraphBuilder::topK(Value input, Size count) {
  auto [known, symbolic] = decomposeMixedValues(count);
  return create<TopKOp>(builder.getI64Type(), input, symbolic, known);
}

Value GraphBuilder::suppress(Value boxes, Value eligible, Value threshold,
                             Value limit) {
  return create<SuppressOp>(builder.getI1Type(), boxes, eligible, threshold,
                            limit);
}

Value GraphBuilder::quantize(Value input, Type codeType, bool divide) {
  return create<QuantizeOp>(codeType, input, divide);
}

Value GraphBuilder::dequantize(Value input) {
  return create<DequantizeOp>(builder.getF32Type(), input);
}

Value GraphBuilder::bitcast(Value input, Type elementType) {
  return create<BitcastOp>(elementType, input);
}

Value GraphBuilder::snap(Value input, Value scale, Value zeroPoint,
                         Value enabled, CodesAttr codes,
                         FloatAttr gradientFactor) {
  return create<SnapOp>(builder.getF32Type(), input, scale, zeroPoint, enabled,
                        codes, gradientFactor);
}

Value GraphBuilder::allReduce(Combiner combiner, Value input) {
  return create<AllReduceOp>(builder.getF32Type(), combiner, input);
}

Value GraphBuilder::convWeightGrad(Value input, Value gradient,
                                   const Window &window, int64_t groups) {
  WindowLists lists(window);
  return create<ConvWeightGradOp>(
      builder.getF32Type(), input, gradient, lists.sizes, lists.strides,
      lists.dilations, lists.padding, groups, lists.getInputDilations(builder));
}

Value GraphBuilder::poolGrad(Combiner combiner, Value input, Value gradient,
                             const Window &window) {
  WindowLists lists(window);
  return create<PoolGradOp>(builder.getF32Type(), combiner, input, gradient,
                            lists.sizes, lists.strides, lists.dilations,
                            lists.padding);
}

Value GraphBuilder::gatherGrad(Value gradient, Value indices, int64_t axis,
                               int64_t size) {
  return create<GatherGradOp>(builder.getF32Type(), gradient, indices, axis,
                              size);
}

OpFoldResult GraphBuilder::getSize(Value input, int64_t axis) {
  return tensor::getMixedSize(builder, location, input, axis);
}

SmallVector<OpFoldResult> GraphBuilder::getSizes(Value input) {
  return tensor::getMixedSizes(builder, location, input);
}

void replaceKeepingType(RewriterBase &rewriter, Operation *op,
                        Value replacement) {
  Type type = op->getResult(0).getType();
  if (replacement.getType() != type)
    replacement =
        tensor::CastOp::create(rewriter, op->getLoc(), type, replacement);
  rewriter.replaceOp(op, replacement);
}

Value cloneWithOperands(OpBuilder &builder, Operation *op, ValueRange operands,
                        Type type) {
  Operation *clone = op->clone();
  clone->setOperands(0, operands.size(), operands);
  clone->getResult(0).setType(type);
  return builder.insert(clone)->getResult(0);
}

} // namespace qopt
