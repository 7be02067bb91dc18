#include "Compile/Emit/Kernels/BlockCodes.h"

#include "IR/Dialect/Blocks.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace qopt::codegen {

Real emitRotation(Real block) {
  Emitter &emitter = block.getEmitter();
  int64_t size = getWidth(block);
  for (int64_t step = 1; step < size; step *= 2) {
    Shape partners;
    SmallVector<float> signs;
    for (int64_t lane : llvm::seq(size)) {
      partners.push_back(lane ^ step);
      signs.push_back(lane & step ? -1 : 1);
    }
    Real partner(emitter, emitter.shuffle(block, partners));
    block = block.fma(Real(emitter, emitter.emit<arith::ConstantOp>(
                                        emitter.getF32VectorAttr(signs))),
                      partner);
  }
  return block;
}

/// As a vector of one.
static Value reduceLanes(Emitter &emitter, vector::CombiningKind kind,
                         Value integers) {
  return emitter.emit<vector::BroadcastOp>(
      emitter.getVectorType(1, ElementType::I32),
      emitter.emit<vector::ReductionOp>(kind, integers));
}

RoundedBlock emitRounding(Real block) {
  Emitter &emitter = block.getEmitter();
  // Magnitudes have the order of their bits, with NaN last.
  Value bits =
      reduceLanes(emitter, vector::CombiningKind::MAXSI, block.abs().getBits());
  Real least(emitter, emitter.splat(emitter.getVectorType(1, ElementType::F32),
                                    leastBlockMagnitude));
  Real magnitude =
      least.fromBits(emitter.emit<arith::MaxSIOp>(bits, least.getBits()));
  Real gain = least.like(topActivationCode) / magnitude;

  constexpr float shifter = 0x1.8p23F;
  Real shifted =
      block * Real(emitter, emitter.shuffle(gain, Shape(getWidth(block), 0))) +
      shifter;
  Value codes = shifted.getBits();
  codes = emitter.emit<arith::SubIOp>(
      codes,
      emitter.splatInteger(codes.getType(), llvm::bit_cast<int32_t>(shifter)));
  // A product with 0 turns an infinite magnitude into NaN.
  return {codes, magnitude.fma(0.0F, magnitude * (1 / topActivationCode))};
}

std::optional<Pointer> addGains(Kernel &kernel, BlocksAttr weights) {
  if (!weights.getGains())
    return std::nullopt;
  Tensor gains(ElementType::F32, weights.getDepth());
  llvm::copy(readGains(weights), gains.getValues<float>().begin());
  return kernel.addConstant(gains);
}

Real loadBlockScales(Kernel &kernel, const BlockLayout &layout,
                     const Pointer &record, const Index &lane, int64_t width) {
  if (!layout.hasNarrowScales)
    return {kernel,
            kernel.load(kernel.reinterpret(record, ElementType::F32) + lane,
                        width)};
  Type words = kernel.getVectorType(width, ElementType::I32);
  Value halves = kernel.emit<arith::ExtUIOp>(
      words,
      kernel.load(kernel.reinterpret(record, ElementType::U16) + lane, width));
  return {kernel, kernel.bitcast(kernel.emit<arith::ShLIOp>(
                                     halves, kernel.splatInteger(words, 16)),
                                 kernel.getF32Type())};
}

Value loadBlockZeroPoints(Kernel &kernel, const BlockLayout &layout,
                          const Pointer &record, const Index &lane,
                          int64_t width) {
  Type words = kernel.getVectorType(width, ElementType::I32);
  if (!layout.hasZeroPoints)
    return kernel.splatInteger(words, layout.getMiddleCode());
  return kernel.emit<arith::ExtUIOp>(
      words, kernel.load(record + layout.getScalesEnd() + lane, width));
}

Real emitDecoding(Real scales, Value zeroPoints, Value codes) {
  Emitter &emitter = scales.getEmitter();
  Real steps(emitter, emitter.emit<arith::SIToFPOp>(
                          Value(scales).getType(),
                          emitter.emit<arith::SubIOp>(codes, zeroPoints)));
  // Adding 0 keeps a mirrored block from giving -0.
  return steps.fma(scales, 0.0F);
}

Value generateBlockRounding(KernelLibrary &library, BlockMatMulOp op,
                            int64_t sumFactor) {
  int64_t size = op.getWeights().getBlockSize();
  int64_t blocks = op.getWeights().getDepth() / size;
  int64_t words = size / 4 + activationWords;
  Extent rows = library.countElements(op.getInput()) / (blocks * size);
  Kernel kernel(library, op, {rows, blocks * words}, ElementType::I32);
  Pointer input = kernel.addInput(op.getInput());
  std::optional<Pointer> gains = addGains(kernel, op.getWeights());
  kernel.addTasks(rows, rows * (blocks * size / 2), [&](const Index &row) {
    kernel.loop(0, blocks, [&](const Index &number) {
      Index place = row * blocks + number;
      Real block(kernel, kernel.load(input + place * size, size));
      if (gains)
        block = emitRotation(
            block * Real(kernel, kernel.load(*gains + number * size, size)));
      auto [codes, scale] = emitRounding(block);
      Value sum = reduceLanes(kernel, vector::CombiningKind::ADD, codes);
      Pointer record = kernel.materialize(kernel.getResult() + place * words);
      kernel.store(kernel.emit<arith::TruncIOp>(
                       kernel.getVectorType(size, ElementType::I8), codes),
                   record);
      kernel.store(scale, record + (size / 4 + scaleWord));
      kernel.store(kernel.emit<arith::MulIOp>(
                       sum, kernel.splatInteger(sum.getType(), sumFactor)),
                   record + (size / 4 + sumWord));
    });
  });
  return kernel.finish("round_blocks");
}

} // namespace qopt::codegen
