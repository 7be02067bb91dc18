#include "IR/Dialect/Codes.h"

using namespace mlir;

namespace qopt {

ElementType getStorage(CodeType type) {
  switch (type) {
  case CodeType::U8:
    return ElementType::U8;
  case CodeType::I8:
    return ElementType::I8;
  case CodeType::U16:
    return ElementType::U16;
  case CodeType::I16:
    return ElementType::I16;
  case CodeType::I32:
    return ElementType::I32;
  }
  llvm_unreachable("unknown code type");
}

std::optional<CodeType> findCodeType(unsigned bits, bool isSigned) {
  if (bits == 8)
    return isSigned ? CodeType::I8 : CodeType::U8;
  if (bits == 16)
    return isSigned ? CodeType::I16 : CodeType::U16;
  if (bits == 32 && isSigned)
    return CodeType::I32;
  return std::nullopt;
}

bool isPerTensorCode(Type type) {
  auto code = dyn_cast<quant::UniformQuantizedType>(getElementTypeOrSelf(type));
  return code && code.getStorageTypeIntegralWidth() <= 16;
}

bool holds16BitCodes(Value value) {
  auto code = dyn_cast<quant::QuantizedType>(getElementType(value));
  return code && code.getStorageTypeIntegralWidth() == 16;
}

int64_t getMaxDepth(const Quantization &input, const Quantization &weight) {
  // A long sum has 48 bits: 32 for the weight's steps, and 16 for the input's.
  int64_t depth = INT32_MAX / weight.getMaxCentered();
  bool isLong = getBitWidth(input.type) == 16 || getBitWidth(weight.type) == 16;
  return isLong ? depth : depth / input.getMaxCentered();
}

int64_t getMaxSummands(const Quantization &codes) {
  return (getBitWidth(codes.type) == 16 ? INT64_MAX : INT32_MAX) /
         codes.getMaxCentered();
}

} // namespace qopt
