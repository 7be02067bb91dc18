#include "Codegen/Kernels/Dot.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace qopt::codegen {

DotCost Dot::getCost() const {
  if (!kind || kind == DotKind::Native)
    return {.perAccumulator = 0.5,
            .perRow = 0,
            .perVector = 0,
            .latency = 4.5,
            .registersPerVector = 1,
            .spareRegisters = 1};
  if (kind == DotKind::SaturatingPairs)
    return {.perAccumulator = 1,
            .perRow = 0,
            .perVector = 0,
            .latency = 2,
            .registersPerVector = 1,
            .spareRegisters = 3};
  return {.perAccumulator = 1.2,
          .perRow = 0.6,
          .perVector = 1,
          .latency = 2,
          .registersPerVector = 2,
          .spareRegisters = 4};
}

Value emitPairProducts(Emitter &emitter, const Target &target, Value lhs,
                       Value rhs) {
  int64_t width = getWidth(lhs);
  if (!target.pairIntrinsic.empty())
    return emitter.callIntrinsic(
        target.pairIntrinsic,
        emitter.getVectorType(width / 2, ElementType::I32), {lhs, rhs});
  // LLVM knows this form, and picks the instruction where there is one.
  Type wide = emitter.getVectorType(width, ElementType::I32);
  Value left = emitter.emit<arith::ExtSIOp>(wide, lhs);
  Value products = emitter.emit<arith::MulIOp>(
      left, emitter.emit<arith::ExtSIOp>(wide, rhs));
  Shape lanes[2];
  for (int64_t lane : llvm::seq(width))
    lanes[lane % 2].push_back(lane);
  Value even = emitter.shuffle(products, lanes[0]);
  return emitter.emit<arith::AddIOp>(even, emitter.shuffle(products, lanes[1]));
}

Values Dot::prepareInput(Emitter &emitter, Value input) const {
  if (!kind)
    return {input};
  if (!widens())
    return {emitter.bitcast(input, emitter.getI8Type())};
  Value pairs = emitter.bitcast(input, emitter.getI16Type());
  Type type = pairs.getType();
  return {emitter.emit<arith::AndIOp>(pairs, emitter.splatInteger(type, 0xFF)),
          emitter.emit<arith::ShRUIOp>(pairs, emitter.splatInteger(type, 8))};
}

Values Dot::prepareWeights(Emitter &emitter, Value weights) const {
  if (!widens())
    return prepareInput(emitter, weights);
  Value pairs = emitter.bitcast(weights, emitter.getI16Type());
  Value eight = emitter.splatInteger(pairs.getType(), 8);
  return {emitter.emit<arith::ShRSIOp>(
              emitter.emit<arith::ShLIOp>(pairs, eight), eight),
          emitter.emit<arith::ShRSIOp>(pairs, eight)};
}

Value Dot::accumulate(Emitter &emitter, Value sum, ArrayRef<Value> input,
                      ArrayRef<Value> weights) const {
  if (!kind)
    return emitter.emit<math::FmaOp>(input[0], weights[0], sum);
  if (widens()) {
    for (auto [bytes, factors] : llvm::zip_equal(input, weights))
      sum = emitter.emit<arith::AddIOp>(
          sum, emitPairProducts(emitter, target, bytes, factors));
    return sum;
  }
  if (kind == DotKind::Native)
    return emitter.callIntrinsic(target.dotIntrinsic, sum.getType(),
                                 {sum, input[0], weights[0]});
  auto pairType = VectorType::get(2 * target.lanes, emitter.getI16Type());
  Value pairs = emitter.callIntrinsic(target.dotIntrinsic, pairType,
                                      {input[0], weights[0]});
  return emitter.emit<arith::AddIOp>(
      sum, emitPairProducts(emitter, target, pairs,
                            emitter.splatInteger(pairType, 1)));
}

} // namespace qopt::codegen
