// Convolutions and matmuls, as Linalg's named ops where it has one.

#include "Compile/Emit/Builder/Functions.h"
#include "Export/Linalg/LinalgBuilder.h"
#include "IR/Dialect/Codes.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"

using namespace mlir;

namespace qopt::lowering {
namespace {

/// An operand as the named ops read it: floats, or signed integers with one
/// zero point.
struct Factor {
  Value tensor;
  std::optional<int32_t> zeroPoint;
};

/// The type in which the products of `op` are summed.
Type getSumType(LinalgBuilder &b, TailOpInterface op) {
  return hasLongSum(op) ? b.getI64Type() : op.getAccumulatorType();
}

Factor getFactor(LinalgBuilder &b, Value original, Value tensor) {
  if (!holdsCodes(original))
    return {tensor};
  Quantization type = Quantization::of(original);
  auto zeroPoints = llvm::map_to_vector(
      type.params, [](QParams params) { return params.zeroPoint; });
  if (llvm::all_equal(zeroPoints)) {
    if (!isUnsigned(type.type))
      return {tensor, zeroPoints[0]};
    // Flipping the top bit takes half the range off, and makes the code signed.
    Type element = getElementType(tensor);
    int32_t half = 1 << (getBitWidth(type.type) - 1);
    return {b.map(b.getSizes(tensor), element, tensor,
                  [&](const Values &x) {
                    return b.emit<arith::XOrIOp>(x[0],
                                                 b.splatInteger(element, half));
                  }),
            zeroPoints[0] - half};
  }

  // Zero points that differ between channels are subtracted beforehand.
  Type i32 = b.getI32Type();
  Value offsets =
      b.channelConstant<int32_t>(tensor, type.axis, zeroPoints, i32);
  return {
      b.map(b.getSizes(tensor), i32, {tensor, offsets},
            [&](const Values &x) {
              return b.emit<arith::SubIOp>(
                  codegen::emitWiden(b, x[0], *getStorage(original.getType())),
                  x[1]);
            }),
      0};
}

/// Zeros of `sizes`, in the type in which the products of `op` are summed.
Value createSums(LinalgBuilder &b, TailOpInterface op, ArrayRef<Size> sizes) {
  return b.fill(sizes,
                b.emit<arith::ConstantOp>(b.getZeroAttr(getSumType(b, op))));
}

template <typename FloatOp, typename IntegerOp, typename... Attributes>
Value createNamed(LinalgBuilder &b, TailOpInterface op, const Factor &input,
                  const Factor &weight, ArrayRef<Size> sizes,
                  Attributes... attributes) {
  Value sums = createSums(b, op, sizes);
  Values operands = {input.tensor, weight.tensor};
  if (!input.zeroPoint)
    return b.emit<FloatOp>(sums.getType(), operands, sums, attributes...);
  for (const Factor &factor : {input, weight})
    operands.push_back(b.splatInteger(b.getI32Type(), *factor.zeroPoint));
  return b.emit<IntegerOp>(sums.getType(), operands, sums, attributes...);
}

/// Splits `axis` into a group and an index in the group.
Value splitGroups(LinalgBuilder &b, Value tensor, int64_t axis, int64_t groups,
                  int64_t groupSize) {
  Sizes sizes = b.getSizes(tensor);
  sizes[axis] = b.getIndexAttr(groupSize);
  sizes.insert(sizes.begin() + axis, b.getIndexAttr(groups));
  return b.reshape(tensor, sizes);
}

/// Any convolution. The loops are the batch, the positions, the group and its
/// outputs, then the taps and the group's inputs.
Value createGenericConv(LinalgBuilder &b, ConvOp op, const Factor &input,
                        const Factor &weight, ArrayRef<Size> sizes) {
  Window window = getWindow(op);
  auto groups = static_cast<int64_t>(op.getGroups());
  int64_t groupInputs = getShape(op.getWeight()).back();
  int64_t groupOutputs = getShape(op.getWeight()).front() / groups;
  int64_t groupLoop = 1 + std::ssize(window);
  int64_t firstTap = groupLoop + 2;
  int64_t loops = firstTap + std::ssize(window) + 1;

  SmallVector<AffineExpr> inputIndex = b.getLoops(0, 1);
  inputIndex.append(b.getWindowIndex(window, 1, firstTap));
  inputIndex.append(
      {b.getAffineDimExpr(groupLoop), b.getAffineDimExpr(loops - 1)});
  Sizes grouped(sizes.drop_back());
  grouped.append({b.getIndexAttr(groups), b.getIndexAttr(groupOutputs)});
  auto center = [&](Value code, const Factor &factor) {
    Value centered = b.createOrFold<arith::SubIOp>(
        codegen::emitWiden(b, code, *getStorage(code.getType())),
        b.splatInteger(b.getI32Type(), *factor.zeroPoint));
    return hasLongSum(op) ? b.emit<arith::ExtSIOp>(b.getI64Type(), centered)
                          : centered;
  };
  Value sums = b.generic(
      loops,
      {{splitGroups(b, input.tensor, groupLoop, groups, groupInputs),
        inputIndex},
       {splitGroups(b, weight.tensor, 0, groups, groupOutputs),
        b.getLoops(groupLoop, loops)},
       {createSums(b, op, grouped), b.getLoops(0, firstTap)}},
      [&](const Values &x) {
        if (!input.zeroPoint)
          return b.emit<arith::AddFOp>(x[2], b.emit<arith::MulFOp>(x[0], x[1]));
        Value centered = center(x[0], input);
        return b.emit<arith::AddIOp>(
            x[2], b.emit<arith::MulIOp>(centered, center(x[1], weight)));
      });
  return b.reshape(sums, sizes);
}

} // namespace

Value lower(LinalgBuilder &b, ConvOp op, ConvOp::Adaptor operands) {
  Factor input = getFactor(b, op.getInput(), operands.getInput());
  Factor weight = getFactor(b, op.getWeight(), operands.getWeight());
  Window window = getWindow(op);
  input.tensor =
      b.pad(input.tensor, window,
            input.zeroPoint
                ? b.splatInteger(getElementType(input.tensor), *input.zeroPoint)
                : b.splat(b.getF32Type(), 0));
  Sizes weightSizes = b.getSizes(weight.tensor);
  Sizes sizes = b.countWindows(input.tensor, window);
  sizes.push_back(weightSizes.front());

  Attribute strides = b.getI64TensorAttr(op.getStrides());
  Attribute dilations = b.getI64TensorAttr(op.getDilations());
  bool isDepthwise = isConstantIntValue(weightSizes.front(), op.getGroups()) &&
                     isOneInteger(weightSizes.back());
  Value sums;
  if (window.size() == 2 && op.getGroups() == 1) {
    sums = createNamed<linalg::Conv2DNhwcFhwcOp, linalg::Conv2DNhwcFhwcQOp>(
        b, op, input, weight, sizes, strides, dilations);
  } else if (window.size() == 2 && isDepthwise) {
    weight.tensor = b.transpose(
        b.reshape(weight.tensor, ArrayRef(weightSizes).drop_back()), {1, 2, 0});
    sums = createNamed<linalg::DepthwiseConv2DNhwcHwcOp,
                       linalg::DepthwiseConv2DNhwcHwcQOp>(
        b, op, input, weight, sizes, strides, dilations);
  } else {
    sums = createGenericConv(b, op, input, weight, sizes);
  }
  return b.applyEpilogue(op, sums, operands.getTailOperands());
}

Value lower(LinalgBuilder &b, MatMulOp op, MatMulOp::Adaptor operands) {
  Factor input = getFactor(b, op.getInput(), operands.getInput());
  Factor weight = getFactor(b, op.getWeight(), operands.getWeight());
  Sizes inputBatch = b.getSizes(input.tensor);
  Sizes weightBatch = b.getSizes(weight.tensor);
  Size depth = inputBatch.pop_back_val();
  Size rows = inputBatch.pop_back_val();
  Size columns = weightBatch.pop_back_val();
  weightBatch.pop_back();
  Sizes batch = b.broadcastSizes({inputBatch, weightBatch});
  auto inBatch = [&](Size height, Size width) {
    return llvm::to_vector(llvm::concat<Size>(batch, Sizes{height, width}));
  };

  Size count = b.multiply(batch);
  Value sums;
  if (weightBatch.empty()) {
    // With one weight for all, the batch is only more rows.
    Size allRows = b.multiply({count, rows});
    if (!batch.empty())
      input.tensor = b.reshape(input.tensor, {allRows, depth});
    sums = createNamed<linalg::MatmulOp, linalg::QuantizedMatmulOp>(
        b, op, input, weight, {allRows, columns});
  } else {
    input.tensor = b.reshape(b.broadcast(input.tensor, inBatch(rows, depth)),
                             {count, rows, depth});
    weight.tensor =
        b.reshape(b.broadcast(weight.tensor, inBatch(depth, columns)),
                  {count, depth, columns});
    sums = createNamed<linalg::BatchMatmulOp, linalg::QuantizedBatchMatmulOp>(
        b, op, input, weight, {count, rows, columns});
  }
  if (!batch.empty())
    sums = b.reshape(sums, inBatch(rows, columns));
  return b.applyEpilogue(op, sums, operands.getTailOperands());
}

} // namespace qopt::lowering
