// Questions about element types, answered alike for both kinds of
// `!quant.uniform`.

#ifndef QOPT_IR_DIALECT_TYPES_H
#define QOPT_IR_DIALECT_TYPES_H

#include "qopt/Dialect/Qopt.h"
#include "qopt/Support/Tensor.h"

#include "mlir/IR/TypeUtilities.h"

namespace qopt {

/// What a quantized type says.
struct Quantization {
  CodeType type = CodeType::U8;
  CodeRange codes;
  /// One entry, or one for each index along `axis`.
  llvm::SmallVector<QParams, 1> params;
  std::optional<int64_t> axis;

  /// `type` is a code type, or a tensor of one.
  static Quantization of(mlir::Type type);
  static Quantization of(mlir::Value value) { return of(value.getType()); }

  QParams getChannel(int64_t channel) const {
    return params[axis ? channel : 0];
  }
  /// The largest `|code - zeroPoint|`.
  int64_t getMaxCentered() const;
  mlir::Type getElementType(mlir::MLIRContext *context) const;
};

/// Every value of the integer type.
CodeRange getFullRange(CodeType type);

inline mlir::RankedTensorType getTensorType(mlir::Value value) {
  return llvm::cast<mlir::RankedTensorType>(value.getType());
}
inline llvm::ArrayRef<int64_t> getShape(mlir::Value value) {
  return getTensorType(value).getShape();
}
inline int64_t getRank(mlir::Value value) { return getShape(value).size(); }
inline mlir::Type getElementType(mlir::Value value) {
  return mlir::getElementTypeOrSelf(value);
}
inline bool holdsCodes(mlir::Value value) {
  return llvm::isa<mlir::quant::QuantizedType>(getElementType(value));
}
inline bool isFloatTensor(mlir::Value value) {
  return llvm::isa<mlir::RankedTensorType>(value.getType()) &&
         getElementType(value).isF32();
}

/// Whether `type` is an 8-bit code type with one scale, or a tensor of one.
bool isPerTensorByte(mlir::Type type);

/// How elements of `type` lie in memory, if the dialect supports them.
std::optional<ElementType> getStorage(mlir::Type type);
mlir::Type getMlirType(mlir::MLIRContext *context, ElementType type);

/// `type` with signless integers in place of codes.
mlir::Type withoutCodes(mlir::Type type);

/// Whether a sum of `depth` products of these codes always fits in an i32.
bool fitsAccumulator(int64_t depth, const Quantization &input,
                     const Quantization &weight);

} // namespace qopt

#endif // QOPT_IR_DIALECT_TYPES_H
