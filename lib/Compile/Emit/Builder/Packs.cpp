#include "Compile/Emit/Builder/Packs.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace qopt::codegen {

static constexpr int64_t lanes = 8;

bool canEncodeWithPacks(const Emitter &emitter, Value steps) {
  auto type = dyn_cast<VectorType>(steps.getType());
  return emitter.hasPacks && type && type.getNumElements() % lanes == 0;
}

/// The codes of up to four registers of integers.
static Value pack(Emitter &emitter, ArrayRef<Value> registers,
                  const Quantization &output) {
  auto halfType = VectorType::get(2 * lanes, emitter.getI16Type());
  int32_t zeroPoint = output.params[0].zeroPoint;
  Values halves;
  for (size_t i = 0; i < registers.size(); i += 2) {
    Value half = emitter.callIntrinsic(
        "llvm.x86.avx2.packssdw", halfType,
        {registers[i], registers.take_front(i + 2).back()});
    if (zeroPoint != 0)
      half = emitter.emit<LLVM::SAddSat>(
          half, emitter.splatInteger(halfType, zeroPoint));
    halves.push_back(half);
  }
  Value bytes = emitter.callIntrinsic(
      output.type == CodeType::U8 ? "llvm.x86.avx2.packuswb"
                                  : "llvm.x86.avx2.packsswb",
      emitter.getVectorType(4 * lanes, ElementType::I8),
      {halves.front(), halves.back()});
  // The packs work within each half of a register.
  constexpr int64_t order[] = {0, 4, 1, 5, 2, 6, 3, 7};
  Value words = emitter.shuffle(emitter.bitcast(bytes, emitter.getI32Type()),
                                ArrayRef(order, 2 * registers.size()));
  return emitter.bitcast(words, emitter.getI8Type());
}

Value encodeWithPacks(Real steps, const Quantization &output) {
  Emitter &emitter = steps.getEmitter();
  // What is too low for an integer converts to the lowest one, and so does NaN.
  auto highest =
      static_cast<float>(output.codes.max - output.params[0].zeroPoint);
  Value capped = steps.replacedWhere(steps > highest, highest);
  Values registers;
  for (int64_t first = 0; first < getWidth(capped); first += lanes)
    registers.push_back(
        emitter.callIntrinsic("llvm.x86.avx.cvt.ps2dq.256",
                              emitter.getVectorType(lanes, ElementType::I32),
                              emitter.slice(capped, first, lanes)));
  Values pieces;
  for (size_t i = 0; i < registers.size(); i += 4)
    pieces.push_back(
        pack(emitter, ArrayRef(registers).drop_front(i).take_front(4), output));
  Value codes = emitter.concat(pieces);
  if (output.codes.min == getFullRange(output.type).min)
    return codes;
  Value lowest = emitter.splatInteger(codes.getType(), output.codes.min);
  return output.type == CodeType::U8
             ? emitter.emit<arith::MaxUIOp>(codes, lowest)
             : emitter.emit<arith::MaxSIOp>(codes, lowest);
}

} // namespace qopt::codegen
