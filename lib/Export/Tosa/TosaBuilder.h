// Builds TOSA ops on static tensors of integers, and infers their types.

#ifndef QOPT_EXPORT_TOSA_TOSABUILDER_H
#define QOPT_EXPORT_TOSA_TOSABUILDER_H

#include "IR/Dialect/Shapes.h"
#include "IR/Dialect/Types.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"

namespace qopt::tosa_export {

using mlir::Value;
namespace tosa = mlir::tosa;

inline unsigned getBits(Value tensor) {
  return getElementType(tensor).getIntOrFloatBitWidth();
}

class TosaBuilder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  using Sizes = llvm::ArrayRef<int64_t>;

  template <typename Op>
  Value emit(Sizes shape, mlir::Type element, mlir::ValueRange operands,
             llvm::ArrayRef<mlir::NamedAttribute> attributes = {}) {
    mlir::Type type = mlir::RankedTensorType::get(shape, element);
    return Op::create(*this, mlir::TypeRange(type), operands, attributes);
  }

  /// An elementwise op, on operands that broadcast. Its elements are those of
  /// the last operand unless `element` is given.
  template <typename Op>
  Value map(llvm::ArrayRef<Value> operands, mlir::Type element = {},
            llvm::ArrayRef<mlir::NamedAttribute> attributes = {}) {
    llvm::SmallVector<Value> aligned(operands);
    Shape shape = alignRanks(aligned);
    return emit<Op>(shape, element ? element : getElementType(operands.back()),
                    aligned, attributes);
  }

  /// Over adjacent axes, which stay with size 1.
  template <typename Op>
  Value reduce(Value x, Sizes axes) {
    Shape shape(getShape(x));
    for (int64_t axis : axes) {
      shape[axis] = 1;
      x = emit<Op>(shape, getElementType(x), x,
                   mlir::NamedAttribute("axis", getI32IntegerAttr(axis)));
    }
    return x;
  }

  /// One value fills the tensor.
  Value constant(unsigned bits, Sizes shape, llvm::ArrayRef<int64_t> values);
  Value number(int64_t value, unsigned bits = 32) {
    return constant(bits, 1, value);
  }
  Value floatNumber(float value);
  mlir::NamedAttribute list(llvm::StringRef name, Sizes values) {
    return {name, getDenseI64ArrayAttr(values)};
  }

  Value cast(Value x, unsigned bits);
  Value multiply(Value x, Value y, int64_t shift = 0);
  /// Halves are rounded up.
  Value shiftRight(Value x, Value count);
  Value clamp(Value x, int64_t low, int64_t high);
  /// One ratio, or one for each index of the last axis.
  Value rescale(Value x, llvm::ArrayRef<double> ratios, int64_t zeroPoint,
                unsigned bits, int64_t newZeroPoint = 0);

  Value reshape(Value x, Sizes shape);
  Value transpose(Value x, Sizes permutation);
  Value broadcast(Value x, Sizes shape);
  Value slice(Value x, int64_t axis, int64_t first, int64_t count);
  /// As `qopt.pad` lists the amounts.
  Value pad(Value x, Sizes amounts, int64_t value);
  Value concat(llvm::ArrayRef<Value> parts, int64_t axis);
  Value gather(Value x, Value indices, int64_t axis);

private:
  Shape alignRanks(llvm::MutableArrayRef<Value> operands);
  Value listSizes(Sizes sizes);
};

} // namespace qopt::tosa_export

#endif // QOPT_EXPORT_TOSA_TOSABUILDER_H
