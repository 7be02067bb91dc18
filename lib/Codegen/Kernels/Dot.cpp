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

/// Multiplies narrow integers in 32 bits, and sums each lane's worth of them.
static Value emitPortableDot(Emitter &emitter, const Target &target, Value lhs,
                             Value rhs, int64_t terms) {
  int64_t width = getWidth(lhs);
  Type wide = emitter.getVectorType(width, ElementType::I32);
  Value left = terms == 4 && !target.hasSignedInputs
                   ? emitter.emit<arith::ExtUIOp>(wide, lhs)
                   : emitter.emit<arith::ExtSIOp>(wide, lhs);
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

Value emitPairProducts(Emitter &emitter, const Target &target, Value lhs,
                       Value rhs) {
  lhs = emitter.bitcast(lhs, emitter.getI16Type());
  rhs = emitter.bitcast(rhs, emitter.getI16Type());
  if (target.pairIntrinsic.empty())
    return emitPortableDot(emitter, target, lhs, rhs, 2);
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

  input = emitter.bitcast(input, emitter.getI8Type());
  weights = emitter.bitcast(weights, emitter.getI8Type());
  // A row without its intrinsic runs that target's tiles and packing on any
  // CPU.
  if (target.dotIntrinsic.empty())
    return add(emitPortableDot(emitter, target, input, weights, 4));
  if (kind == DotKind::Native)
    return emitter.callIntrinsic(target.dotIntrinsic, sum.getType(),
                                 {sum, input, weights});
  auto pairType = VectorType::get(2 * target.lanes, emitter.getI16Type());
  Value pairs =
      emitter.callIntrinsic(target.dotIntrinsic, pairType, {input, weights});
  return add(emitPairProducts(emitter, target, pairs,
                              emitter.splatInteger(pairType, 1)));
}

} // namespace qopt::codegen
