#include "Import/Prepare/Patterns.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/TypeSwitch.h"

#include <numeric>

using namespace mlir;

namespace qopt {
namespace {

/// Builds one size of an op's result. Null if there is no rule.
class SizeBuilder {
public:
  SizeBuilder(OpBuilder &builder, Location location, int64_t axis)
      : builder(builder), location(location), axis(axis) {}

  Value build(Operation *op) {
    return TypeSwitch<Operation *, Value>(op)
        .Case<QuantizeOp, DequantizeOp, BitcastOp, ObserveOp, FakeQuantOp,
              SnapOp, SoftmaxOp, LayerNormOp, RmsNormOp, ReduceOp>(
            [&](auto) { return sizeOf(op->getOperand(0), axis); })
        .Case<ElementwiseOp, MapOp>(
            [&](auto) { return broadcastSize(op, op->getOperands()); })
        .Case<ConvOp, PoolOp>([&](auto window) { return windowSize(window); })
        .Case([&](BroadcastOp broadcast) { return listed(broadcast, axis); })
        .Case([&](IotaOp iota) { return listed(iota, 1); })
        .Case<MatMulOp, ReshapeOp, TransposeOp, PadOp, SliceOp, GatherOp,
              ConcatOp>([&](auto concrete) { return buildFor(concrete); })
        .Default(Value());
  }

private:
  Value number(int64_t value) {
    return arith::ConstantIndexOp::create(builder, location, value);
  }
  template <typename Op>
  Value apply(Value lhs, Value rhs) {
    return lhs ? builder.createOrFold<Op>(location, lhs, rhs) : rhs;
  }
  Value sizeOf(Value tensor, int64_t index) {
    return builder.createOrFold<tensor::DimOp>(location, tensor, index);
  }
  template <typename Op>
  Value listed(Op op, int64_t index) {
    return getValueOrCreateConstantIndexOp(
        builder, location,
        getMixedValues(op.getStaticSizes(), op.getSizes(), builder)[index]);
  }

  Value broadcastSize(Operation *op, ValueRange operands) {
    Value size;
    for (Value operand : operands) {
      int64_t own = axis - (getRank(op->getResult(0)) - getRank(operand));
      if (own >= 0 && getShape(operand)[own] != 1)
        size = apply<arith::MaxSIOp>(size, sizeOf(operand, own));
    }
    return size;
  }

  template <typename Op>
  Value windowSize(Op op) {
    Value size = sizeOf(op.getInput(), axis);
    if (axis == 0 || axis == getRank(op.getInput()) - 1)
      return size;
    WindowAxis window = getWindow(op)[axis - 1];
    Value spread = apply<arith::MulIOp>(size, number(window.inputDilation));
    int64_t offset = window.getPaddedSize(0) - window.getSpan() + window.stride;
    return apply<arith::DivSIOp>(apply<arith::AddIOp>(spread, number(offset)),
                                 number(window.stride));
  }

  Value buildFor(MatMulOp op) {
    int64_t fromEnd = getRank(op) - axis;
    if (fromEnd > 2)
      return broadcastSize(op, {op.getInput(), op.getWeight()});
    Value factor = fromEnd == 2 ? op.getInput() : op.getWeight();
    return sizeOf(factor, getRank(factor) - fromEnd);
  }

  Value buildFor(ReshapeOp op) {
    if (op.getStaticSizes()[axis] != -1)
      return listed(op, axis);
    // Static factors cancel first, so that a flattened batch stays the batch.
    int64_t total = 1;
    int64_t taken = 1;
    Value size;
    for (auto [index, extent] : llvm::enumerate(getShape(op.getInput()))) {
      if (extent == anySize)
        size = apply<arith::MulIOp>(size, sizeOf(op.getInput(), index));
      else
        total *= extent;
    }
    for (int64_t extent : op.getStaticSizes())
      taken *= std::max<int64_t>(extent, 1);
    int64_t common = std::gcd(total, taken);
    size = apply<arith::MulIOp>(size, number(total / common));
    size = apply<arith::DivSIOp>(size, number(taken / common));
    for (Value divisor : op.getSizes())
      size = apply<arith::DivSIOp>(size, divisor);
    return size;
  }

  Value buildFor(TransposeOp op) {
    return sizeOf(op.getInput(), op.getPermutation()[axis]);
  }

  Value buildFor(PadOp op) {
    ArrayRef<int64_t> padding = op.getPadding();
    return apply<arith::AddIOp>(
        sizeOf(op.getInput(), axis),
        number(padding[axis] + padding[getRank(op) + axis]));
  }

  Value buildFor(SliceOp op) {
    return std::cmp_equal(axis, op.getAxis()) ? listed(op, 1)
                                              : sizeOf(op.getInput(), axis);
  }

  Value buildFor(GatherOp op) {
    int64_t inIndices = axis - static_cast<int64_t>(op.getAxis());
    int64_t indexRank = getRank(op.getIndices());
    if (0 <= inIndices && inIndices < indexRank)
      return sizeOf(op.getIndices(), inIndices);
    return sizeOf(op.getInput(), inIndices < 0 ? axis : axis - indexRank + 1);
  }

  Value buildFor(ConcatOp op) {
    if (std::cmp_not_equal(axis, op.getAxis()))
      return sizeOf(op.getInputs().front(), axis);
    Value size;
    for (Value input : op.getInputs())
      size = apply<arith::AddIOp>(size, sizeOf(input, axis));
    return size;
  }

  OpBuilder &builder;
  Location location;
  int64_t axis;
};

LogicalResult resolveSize(tensor::DimOp dim, PatternRewriter &rewriter) {
  auto producer = dim.getSource().getDefiningOp<GraphOpInterface>();
  std::optional<int64_t> axis = dim.getConstantIndex();
  if (!producer || !axis || *axis < 0 || *axis >= getRank(dim.getSource()))
    return rewriter.notifyMatchFailure(dim, "not a known axis of a qopt op");
  // Placed before the producer, equal sizes meet and fold into one.
  rewriter.setInsertionPoint(producer);
  Value size = SizeBuilder(rewriter, dim.getLoc(), *axis).build(producer);
  if (!size)
    return rewriter.notifyMatchFailure(dim, "no rule for the producer");
  rewriter.replaceOp(dim, size);
  return success();
}

} // namespace

void populateSizePatterns(RewritePatternSet &patterns) {
  patterns.add(resolveSize);
}

} // namespace qopt
