#include "Compile/Emit/Builder/Packs.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

using namespace mlir;

namespace qopt::codegen {

bool canEncodeWithPacks(const Emitter &emitter, Value steps) {
  auto type = dyn_cast<VectorType>(steps.getType());
  // AVX-512 narrows a single register faster with one instruction.
  return emitter.packLanes > 0 && type &&
         type.getNumElements() % emitter.packLanes == 0 &&
         (emitter.packLanes == 8 || type.getNumElements() > 16);
}

static Value roundToIntegers(Emitter &emitter, Value floats) {
  Type type = emitter.getVectorType(emitter.packLanes, ElementType::I32);
  if (emitter.packLanes == 8)
    return emitter.callIntrinsic("llvm.x86.avx.cvt.ps2dq.256", type, floats);
  constexpr int64_t currentRounding = 4;
  return emitter.callIntrinsic(
      "llvm.x86.avx512.mask.cvtps2dq.512", type,
      {floats, emitter.splatInteger(type, 0),
       emitter.splatInteger(emitter.getI16Type(), -1),
       emitter.splatInteger(emitter.getI32Type(), currentRounding)});
}

static Value callPack(Emitter &emitter, StringRef name, Type type, Value lhs,
                      Value rhs) {
  return emitter.callIntrinsic(emitter.packLanes == 8
                                   ? ("llvm.x86.avx2." + name).str()
                                   : ("llvm.x86.avx512." + name + ".512").str(),
                               type, {lhs, rhs});
}

/// The codes of up to four registers of integers.
static Value pack(Emitter &emitter, ArrayRef<Value> registers,
                  const Quantization &output) {
  int64_t lanes = emitter.packLanes;
  auto halfType = VectorType::get(2 * lanes, emitter.getI16Type());
  int32_t zeroPoint = output.params[0].zeroPoint;
  Values halves;
  for (size_t i = 0; i < registers.size(); i += 2) {
    Value half = callPack(emitter, "packssdw", halfType, registers[i],
                          registers.take_front(i + 2).back());
    if (zeroPoint != 0)
      half = emitter.emit<LLVM::SAddSat>(
          half, emitter.splatInteger(halfType, zeroPoint));
    halves.push_back(half);
  }
  Value bytes =
      callPack(emitter, output.type == CodeType::U8 ? "packuswb" : "packsswb",
               emitter.getVectorType(4 * lanes, ElementType::I8),
               halves.front(), halves.back());
  // The packs work within each 128 bits of a register.
  Shape order;
  for (int64_t number : llvm::seq(std::ssize(registers)))
    for (int64_t block : llvm::seq(lanes / 4))
      order.push_back(4 * block + number);
  Value words =
      emitter.shuffle(emitter.bitcast(bytes, emitter.getI32Type()), order);
  return emitter.bitcast(words, emitter.getI8Type());
}

Value encodeWithPacks(Real steps, const Quantization &output,
                      bool fitsInteger) {
  int64_t lanes = steps.getEmitter().packLanes;
  Emitter &emitter = steps.getEmitter();
  // What is too low for an integer converts to the lowest one, and so does NaN.
  auto highest =
      static_cast<float>(output.codes.max - output.params[0].zeroPoint);
  Value capped =
      fitsInteger && output.codes.max == getFullRange(output.type).max
          ? steps
          : steps.replacedWhere(steps > highest, highest);
  Values registers;
  for (int64_t first = 0; first < getWidth(capped); first += lanes)
    registers.push_back(
        roundToIntegers(emitter, emitter.slice(capped, first, lanes)));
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
