#include "Compile/Emit/Kernels/Dot.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace qopt::codegen {

/// The products of the even bytes and of the odd ones, each as `multiply` gives
/// them from lanes of i16, added. `rhs` is signed.
static Value multiplyBytes(Emitter &emitter, Value lhs, bool isLhsSigned,
                           Value rhs,
                           function_ref<Value(Value, Value)> multiply) {
  auto extract = [&](Value bytes, bool isSigned, bool isEven) {
    Value pairs = emitter.bitcast(bytes, emitter.getI16Type());
    Value eight = emitter.splatInteger(pairs.getType(), 8);
    if (isEven)
      pairs = emitter.emit<arith::ShLIOp>(pairs, eight);
    return isSigned ? emitter.emit<arith::ShRSIOp>(pairs, eight)
                    : emitter.emit<arith::ShRUIOp>(pairs, eight);
  };
  Values products;
  for (bool isEven : {true, false}) {
    Value left = extract(lhs, isLhsSigned, isEven);
    products.push_back(multiply(left, extract(rhs, true, isEven)));
  }
  return emitter.emit<arith::AddIOp>(products[0], products[1]);
}

Value emitBytePairProducts(Emitter &emitter, const Target &target, Value lhs,
                           Value rhs) {
  if (target.dotIntrinsic.empty())
    return multiplyBytes(emitter, lhs, false, rhs, [&](Value x, Value y) {
      return emitter.emit<arith::MulIOp>(x, y);
    });
  lhs = emitter.bitcast(lhs, emitter.getI8Type());
  return emitter.callIntrinsic(
      target.dotIntrinsic,
      VectorType::get(2 * target.lanes, emitter.getI16Type()),
      {lhs, emitter.bitcast(rhs, emitter.getI8Type())});
}

Value emitPairProducts(Emitter &emitter, const Target &target, Value lhs,
                       Value rhs) {
  lhs = emitter.bitcast(lhs, emitter.getI16Type());
  rhs = emitter.bitcast(rhs, emitter.getI16Type());
  int64_t width = getWidth(lhs);
  if (!target.pairIntrinsic.empty())
    return emitter.callIntrinsic(
        target.pairIntrinsic,
        emitter.getVectorType(width / 2, ElementType::I32), {lhs, rhs});
  // LLVM knows this form, and selects `pmaddwd` or `smull` and `addp`.
  Type wide = emitter.getVectorType(width, ElementType::I32);
  Value left = emitter.emit<arith::ExtSIOp>(wide, lhs);
  Value products = emitter.emit<arith::MulIOp>(
      left, emitter.emit<arith::ExtSIOp>(wide, rhs));
  Shape even, odd;
  for (int64_t lane = 0; lane < width; lane += 2) {
    even.push_back(lane);
    odd.push_back(lane + 1);
  }
  Value first = emitter.shuffle(products, even);
  return emitter.emit<arith::AddIOp>(first, emitter.shuffle(products, odd));
}

Value emitMatrixDot(Emitter &emitter, const Target &target, Value sum,
                    Value rows, Value columns) {
  rows = emitter.bitcast(rows, emitter.getI8Type());
  return emitter.callIntrinsic(
      target.matrixIntrinsic, sum.getType(),
      {sum, rows, emitter.bitcast(columns, emitter.getI8Type())});
}

Value emitDot(Emitter &emitter, const Target &target,
              std::optional<DotKind> kind, Value sum, Value input,
              Value weights) {
  if (!kind)
    return emitter.emit<math::FmaOp>(input, weights, sum);
  auto add = [&](Value products) {
    return emitter.emit<arith::AddIOp>(sum, products);
  };
  if (kind == DotKind::Widening && !target.pairDotIntrinsic.empty()) {
    input = emitter.bitcast(input, emitter.getI16Type());
    return emitter.callIntrinsic(
        target.pairDotIntrinsic, sum.getType(),
        {sum, input, emitter.bitcast(weights, emitter.getI16Type())});
  }
  if (kind == DotKind::Widening)
    return add(emitPairProducts(emitter, target, input, weights));
  if (kind == DotKind::SaturatingPairs) {
    Value pairs = emitBytePairProducts(emitter, target, input, weights);
    return add(emitPairProducts(emitter, target, pairs,
                                emitter.splatInteger(pairs.getType(), 1)));
  }
  // A row without its intrinsic runs that target's tiles and packing on any
  // CPU.
  if (target.dotIntrinsic.empty())
    return add(multiplyBytes(emitter, input, target.hasSignedInputs, weights,
                             [&](Value x, Value y) {
                               return emitPairProducts(emitter, target, x, y);
                             }));
  input = emitter.bitcast(input, emitter.getI8Type());
  return emitter.callIntrinsic(
      target.dotIntrinsic, sum.getType(),
      {sum, input, emitter.bitcast(weights, emitter.getI8Type())});
}

// With its sign moved to the other factor, a byte is at most 128, and no pair
// of products saturates.
Value emitSignedDot(Emitter &emitter, const Target &target, Value sum,
                    Value lhs, Value rhs) {
  lhs = emitter.bitcast(lhs, emitter.getI8Type());
  rhs = emitter.bitcast(rhs, emitter.getI8Type());
  if (target.dotIntrinsic.empty())
    return emitter.emit<arith::AddIOp>(
        sum, multiplyBytes(emitter, lhs, true, rhs, [&](Value x, Value y) {
          return emitPairProducts(emitter, target, x, y);
        }));
  Value magnitudes = emitter.emit<math::AbsIOp>(lhs);
  return emitDot(emitter, target, DotKind::SaturatingPairs, sum, magnitudes,
                 emitter.callIntrinsic("llvm.x86.avx2.psign.b", rhs.getType(),
                                       {rhs, lhs}));
}

} // namespace qopt::codegen
