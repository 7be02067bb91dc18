// The ops that only move elements.

#include "Export/Linalg/LinalgBuilder.h"
#include "IR/Interpreter/Scalar.h"

#include "mlir/Dialect/ControlFlow/IR/ControlFlowOps.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Utils/StaticValueUtils.h"

using namespace mlir;

namespace qopt::lowering {

Value lower(LinalgBuilder &b, ReshapeOp op, ReshapeOp::Adaptor operands) {
  Value input = operands.getInput();
  Sizes sizes = b.getSizes(op.getStaticSizes(), operands.getSizes());
  for (auto [size, given] : llvm::zip(sizes, op.getStaticSizes())) {
    if (given != -1)
      continue;
    size = b.getIndexAttr(1);
    Size taken = b.apply<arith::MaxSIOp>(b.multiply(sizes), size);
    size = b.apply<arith::DivSIOp>(b.multiply(b.getSizes(input)), taken);
  }
  return b.reshape(input, sizes);
}

Value lower(LinalgBuilder &b, BroadcastOp op, BroadcastOp::Adaptor operands) {
  return b.broadcast(operands.getInput(),
                     b.getSizes(op.getStaticSizes(), operands.getSizes()));
}

Value lower(LinalgBuilder &b, TransposeOp op, TransposeOp::Adaptor operands) {
  return b.transpose(operands.getInput(), op.getPermutation());
}

Value lower(LinalgBuilder &b, PadOp op, PadOp::Adaptor operands) {
  Window amounts;
  for (auto [before, after] :
       llvm::zip(op.getPadding(), op.getPadding().drop_front(getRank(op))))
    amounts.push_back({.before = before, .after = after});
  reference::Scalar filler = reference::getFiller(op);
  Type element = getElementType(operands.getInput());
  return b.pad(operands.getInput(), amounts,
               element.isF32() ? b.splat(element, filler.real)
                               : b.splatInteger(element, filler.integer),
               /*firstAxis=*/0);
}

Value lower(LinalgBuilder &b, SliceOp op, SliceOp::Adaptor operands) {
  Value input = operands.getInput();
  Sizes list = b.getSizes(op.getStaticSizes(), operands.getSizes());
  Size first = list[0];
  Size count = list[1];
  auto axis = static_cast<int64_t>(op.getAxis());
  if (op.getStep() > 0 && !isZeroInteger(count))
    return b.slice(input, axis, first, count, op.getStep());

  // Upstream's slices only go forwards, from an index that exists.
  Sizes sizes = b.getSizes(input);
  sizes[axis] = count;
  return b.map(sizes, getElementType(input), {}, [&](const Values &) {
    Values index = b.getPosition(getRank(input));
    index[axis] = b.getIndexValue(b.apply<arith::AddIOp>(
        first, b.multiply({index[axis], b.getIndexAttr(op.getStep())})));
    return b.emit<tensor::ExtractOp>(input, index);
  });
}

Value lower(LinalgBuilder &b, GatherOp op, GatherOp::Adaptor operands) {
  Value input = operands.getInput();
  Value indices = operands.getIndices();
  auto axis = static_cast<int64_t>(op.getAxis());
  int64_t end = axis + getRank(indices);
  Sizes sizes = b.getSizes(input);
  Value limit = b.getIndexValue(sizes[axis]);
  Sizes indexSizes = b.getSizes(indices);
  sizes.insert(sizes.erase(sizes.begin() + axis), indexSizes.begin(),
               indexSizes.end());
  int64_t rank = std::ssize(sizes);
  return b.generic(
      rank,
      {{indices, b.getLoops(axis, end)},
       {b.empty(sizes, getElementType(input)), b.getLoops(0, rank)}},
      [&](const Values &x) {
        using enum arith::CmpIPredicate;
        Value row = b.emit<arith::IndexCastOp>(b.getIndexType(), x[0]);
        Value isNegative =
            b.emit<arith::CmpIOp>(slt, row, b.emit<arith::ConstantIndexOp>(0));
        row = b.emit<arith::SelectOp>(isNegative,
                                      b.emit<arith::AddIOp>(row, limit), row);
        cf::AssertOp::create(b, b.emit<arith::CmpIOp>(ult, row, limit),
                             "an index of a gather is out of range");
        Values index = b.getPosition(rank);
        index.insert(index.erase(index.begin() + axis, index.begin() + end),
                     row);
        return b.emit<tensor::ExtractOp>(input, index);
      });
}

Value lower(LinalgBuilder &b, ConcatOp op, ConcatOp::Adaptor operands) {
  return b.emit<tensor::ConcatOp>(op.getAxis(), operands.getInputs());
}

Value lower(LinalgBuilder &b, IotaOp op, IotaOp::Adaptor operands) {
  Sizes list = b.getSizes(op.getStaticSizes(), operands.getSizes());
  return b.map(list[1], b.getI64Type(), {}, [&](const Values &) {
    Size index = b.apply<arith::AddIOp>(b.getPosition(1)[0], list[0]);
    return b.emit<arith::IndexCastOp>(b.getI64Type(), b.getIndexValue(index));
  });
}

} // namespace qopt::lowering
