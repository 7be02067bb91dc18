// Pools and reductions.

#include "Compile/Emit/Builder/Functions.h"
#include "Export/Linalg/LinalgBuilder.h"

using namespace mlir;

namespace qopt::lowering {
namespace {

/// Combines elements of one type. It sums centered codes: bytes in i32,
/// and 16-bit codes in i64.
class Accumulation {
public:
  Accumulation(LinalgBuilder &b, Combiner combiner, Type element)
      : b(b), combiner(combiner), stored(*getStorage(element)) {
    if (isCodeType(element) &&
        (combiner == Combiner::Sum || combiner == Combiner::Mean))
      zeroPoint = Quantization::of(element).params[0].zeroPoint;
  }

  /// The input element that changes nothing.
  Value getFiller() const {
    Type type = b.getScalarType(stored);
    return zeroPoint ? b.splatInteger(type, *zeroPoint)
                     : codegen::emitSplat(
                           b, type, codegen::getIdentity(combiner, stored));
  }

  /// Combines the first of `inputs` into a result of `sizes`, at `index`.
  Value run(int64_t loops, SmallVector<Access> inputs, ArrayRef<Size> sizes,
            ArrayRef<AffineExpr> index) const {
    Type i32 = b.getI32Type();
    Type sum = getByteWidth(stored) == 2 ? b.getI64Type() : i32;
    inputs.push_back(
        {b.fill(sizes, zeroPoint ? b.splatInteger(sum, 0) : getFiller()),
         llvm::to_vector(index)});
    Value result = b.generic(loops, inputs, [&](const Values &x) {
      if (!zeroPoint)
        return codegen::emitCombine(b, combiner, stored, x.back(), x[0]);
      Value centered = b.emit<arith::SubIOp>(
          codegen::emitWiden(b, x[0], stored), b.splatInteger(i32, *zeroPoint));
      if (sum != i32)
        centered = b.emit<arith::ExtSIOp>(sum, centered);
      return b.emit<arith::AddIOp>(x.back(), centered);
    });
    if (!zeroPoint)
      return result;
    return b.map(sizes, b.getF32Type(), result, [&](const Values &x) {
      return b.emit<arith::SIToFPOp>(b.getF32Type(), x[0]);
    });
  }

  Value pool(Value input, const Window &window) const {
    Value padded = b.pad(input, window, getFiller());
    int64_t rank = getRank(input);
    int64_t loops = rank + std::ssize(window);
    SmallVector<AffineExpr> index = b.getLoops(0, 1);
    index.append(b.getWindowIndex(window, 1, rank));
    index.push_back(b.getAffineDimExpr(rank - 1));
    Sizes sizes = b.countWindows(padded, window);
    sizes.push_back(b.getSize(input, rank - 1));
    // Linalg takes the bounds of the loops over the taps from an operand.
    Value taps = b.empty(llvm::map_to_vector(window,
                                             [&](WindowAxis axis) -> Size {
                                               return b.getIndexAttr(axis.size);
                                             }),
                         getElementType(input));
    return run(loops, {{padded, index}, {taps, b.getLoops(rank, loops)}}, sizes,
               b.getLoops(0, rank));
  }

private:
  LinalgBuilder &b;
  Combiner combiner;
  ElementType stored;
  std::optional<int32_t> zeroPoint;
};

/// How many elements of each window are not padding. Pooling an image of ones
/// would count them too, but IREE folds that wrongly.
Value countTaps(LinalgBuilder &b, Value input, Value pooled,
                const Window &window) {
  Sizes sizes = b.getSizes(pooled);
  sizes.front() = sizes.back() = b.getIndexAttr(1);
  auto lengths = llvm::map_to_vector(
      b.getSizes(input), [&](Size size) { return b.getIndexValue(size); });
  auto number = [&](int64_t value) {
    return b.getIndexValue(b.getIndexAttr(value));
  };
  return b.map(sizes, b.getF32Type(), {}, [&](const Values &) {
    Values position = b.getPosition(sizes.size());
    Value count = number(1);
    for (auto [axis, along] : llvm::enumerate(window)) {
      // The taps that lie less than `room` after the window's start.
      auto countWithin = [&](Value room) {
        Value taps = b.emit<arith::DivUIOp>(
            b.emit<arith::AddIOp>(b.emit<arith::MaxSIOp>(room, number(0)),
                                  number(along.dilation - 1)),
            number(along.dilation));
        return b.emit<arith::MinSIOp>(taps, number(along.size));
      };
      Value real = number(along.size);
      if (along.before > 0 || along.after > 0) {
        Value toImage = b.emit<arith::SubIOp>(
            number(along.before),
            b.emit<arith::MulIOp>(position[axis + 1], number(along.stride)));
        real = b.emit<arith::SubIOp>(
            countWithin(b.emit<arith::AddIOp>(toImage, lengths[axis + 1])),
            countWithin(toImage));
      }
      count = b.createOrFold<arith::MulIOp>(count, real);
    }
    return b.emit<arith::SIToFPOp>(
        b.getF32Type(), b.emit<arith::IndexCastOp>(b.getI32Type(), count));
  });
}

Value divide(LinalgBuilder &b, Value sums, Value counts) {
  return b.map(
      b.getSizes(sums), b.getF32Type(), {sums, counts},
      [&](const Values &x) { return b.emit<arith::DivFOp>(x[0], x[1]); });
}

} // namespace

Value lower(LinalgBuilder &b, PoolOp op, PoolOp::Adaptor operands) {
  Window window = getWindow(op);
  Value result =
      Accumulation(b, op.getCombiner(), getElementType(op.getInput()))
          .pool(operands.getInput(), window);
  if (op.getCombiner() == Combiner::Mean)
    result =
        divide(b, result, countTaps(b, operands.getInput(), result, window));
  return b.applyEpilogue(op, result, operands.getTailOperands());
}

Value lower(LinalgBuilder &b, ReduceOp op, ReduceOp::Adaptor operands) {
  int64_t rank = getRank(op);
  Sizes sizes = b.getSizes(operands.getInput());
  SmallVector<AffineExpr> index = b.getLoops(0, rank);
  Sizes reduced;
  for (int64_t axis : op.getAxes()) {
    reduced.push_back(std::exchange(sizes[axis], b.getIndexAttr(1)));
    index[axis] = b.getAffineConstantExpr(0);
  }
  Value result =
      Accumulation(b, op.getCombiner(), getElementType(op.getInput()))
          .run(rank, {{operands.getInput(), b.getLoops(0, rank)}}, sizes,
               index);
  if (op.getCombiner() == Combiner::Mean) {
    Value count = b.createOrFold<arith::IndexCastOp>(
        b.getI64Type(), b.getIndexValue(b.multiply(reduced)));
    result = divide(
        b, result,
        b.fill({}, b.createOrFold<arith::SIToFPOp>(b.getF32Type(), count)));
  }
  return b.applyEpilogue(op, result, operands.getTailOperands());
}

/// Linalg has no scan, so each result reduces the elements up to its own.
Value lower(LinalgBuilder &b, CumulativeOp op, CumulativeOp::Adaptor operands) {
  Value input = operands.getInput();
  int64_t rank = getRank(input), axis = op.getAxis();
  Type element = getElementType(input);
  int64_t start = op.getFunction() == Function::Mul;
  Value identity = element.isF32() ? b.splat(element, start)
                                   : b.splatInteger(element, start);
  Access terms{input, b.getLoops(0, rank)};
  terms.index[axis] = b.getAffineDimExpr(rank);
  Access results{b.fill(b.getSizes(input), identity), b.getLoops(0, rank)};
  return b.generic(rank + 1, {terms, results}, [&](const Values &x) {
    Values position = b.getPosition(rank + 1);
    Value counts = b.emit<arith::CmpIOp>(arith::CmpIPredicate::sle,
                                         position[rank], position[axis]);
    Value term = b.emit<arith::SelectOp>(counts, x[0], identity);
    return codegen::emitFunction(b, op.getFunction(), *getStorage(op.getType()),
                                 {x[1], term});
  });
}

} // namespace qopt::lowering
