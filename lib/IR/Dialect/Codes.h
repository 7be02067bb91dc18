// The widths of codes, and how many of them an exact sum holds.

#ifndef QOPT_IR_DIALECT_CODES_H
#define QOPT_IR_DIALECT_CODES_H

#include "IR/Dialect/Types.h"

namespace qopt {

ElementType getStorage(CodeType type);

inline int64_t getBitWidth(CodeType type) {
  return 8 * static_cast<int64_t>(getByteWidth(getStorage(type)));
}

/// A bool counts as unsigned.
inline bool isUnsigned(ElementType type) {
  return type == ElementType::U8 || type == ElementType::U16 ||
         type == ElementType::Bool;
}
inline bool isUnsigned(CodeType type) { return isUnsigned(getStorage(type)); }

/// The code type of this width and sign, if there is one.
std::optional<CodeType> findCodeType(unsigned bits, bool isSigned);

/// Whether `type` is an 8-bit or 16-bit code type with one scale, or a tensor
/// of one.
bool isPerTensorCode(mlir::Type type);

bool holds16BitCodes(mlir::Value value);

/// Whether the convolution or matmul `op` multiplies 16-bit codes. Its exact
/// sum may then pass 32 bits, and reaches the epilogue rounded to a float.
inline bool hasLongSum(mlir::Operation *op) {
  return holds16BitCodes(op->getOperand(0)) ||
         holds16BitCodes(op->getOperand(1));
}

/// The most products of these codes that a convolution or a matmul may sum.
int64_t getMaxDepth(const Quantization &input, const Quantization &weight);

/// The most codes that a pool or a reduction may sum. 16-bit ones get 64 bits
/// where they need them.
int64_t getMaxSummands(const Quantization &codes);

} // namespace qopt

#endif // QOPT_IR_DIALECT_CODES_H
