#include "Codegen/Kernels/Dot.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace qopt::codegen {

DotCost getDotCost(std::optional<DotKind> kind) {
  if (kind == DotKind::SaturatingPairs)
    return {.cycles = 1, .latency = 2, .spareRegisters = 3};
  if (kind == DotKind::Widening)
    return {.cycles = 0.6, .latency = 2, .spareRegisters = 2};
  return {.cycles = 0.5, .latency = 4.5, .spareRegisters = 1};
}

/// Multiplies narrow integers in lanes of `bits`, and sums each lane's worth of
/// the products. `rhs` is signed.
static Value emitPortableDot(Emitter &emitter, Value lhs, bool isLhsSigned,
                             Value rhs, int64_t bits) {
  int64_t width = getWidth(lhs);
  int64_t terms =
      bits / cast<VectorType>(lhs.getType()).getElementTypeBitWidth();
  Type wide = VectorType::get(width, emitter.getIntegerType(bits));
  Value left = isLhsSigned ? emitter.emit<arith::ExtSIOp>(wide, lhs)
                           : emitter.emit<arith::ExtUIOp>(wide, lhs);
  Value products = emitter.emit<arith::MulIOp>(
      left, emitter.emit<arith::ExtSIOp>(wide, rhs));
  Value sum;
  for (int64_t term : llvm::seq(terms)) {
    Shape lanes;
    for (int64_t lane = term; lane < width; lane += terms)
      lanes.push_back(lane);
    Value part = emitter.shuffle(products, lanes);
    sum = sum ? emitter.emit<arith::AddIOp>(sum, part) : part;
  }
  return sum;
}

Value emitBytePairProducts(Emitter &emitter, const Target &target, Value lhs,
                           Value rhs) {
  lhs = emitter.bitcast(lhs, emitter.getI8Type());
  rhs = emitter.bitcast(rhs, emitter.getI8Type());
  if (target.dotIntrinsic.empty())
    return emitPortableDot(emitter, lhs, false, rhs, 16);
  return emitter.callIntrinsic(
      target.dotIntrinsic,
      VectorType::get(2 * target.lanes, emitter.getI16Type()), {lhs, rhs});
}

Value emitPairProducts(Emitter &emitter, const Target &target, Value lhs,
                       Value rhs) {
  lhs = emitter.bitcast(lhs, emitter.getI16Type());
  rhs = emitter.bitcast(rhs, emitter.getI16Type());
  if (target.pairIntrinsic.empty())
    return emitPortableDot(emitter, lhs, true, rhs, 32);
  return emitter.callIntrinsic(
      target.pairIntrinsic,
      emitter.getVectorType(target.lanes, ElementType::I32), {lhs, rhs});
}

Value emitDot(Emitter &emitter, const Target &target,
              std::optional<DotKind> kind, Value sum, Value input,
              Value weights) {
  if (!kind)
    return emitter.emit<math::FmaOp>(input, weights, sum);
  auto add = [&](Value products) {
    return emitter.emit<arith::AddIOp>(sum, products);
  };
  if (kind == DotKind::Widening)
    return add(emitPairProducts(emitter, target, input, weights));
  if (kind == DotKind::SaturatingPairs) {
    Value pairs = emitBytePairProducts(emitter, target, input, weights);
    return add(emitPairProducts(emitter, target, pairs,
                                emitter.splatInteger(pairs.getType(), 1)));
  }
  input = emitter.bitcast(input, emitter.getI8Type());
  weights = emitter.bitcast(weights, emitter.getI8Type());
  // A row without its intrinsic runs that target's tiles and packing on any
  // CPU.
  if (target.dotIntrinsic.empty())
    return add(
        emitPortableDot(emitter, input, target.hasSignedInputs, weights, 32));
  return emitter.callIntrinsic(target.dotIntrinsic, sum.getType(),
                               {sum, input, weights});
}

} // namespace qopt::codegen
