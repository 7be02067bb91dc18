// TOSA's elementwise ops, spelled once in qopt's functions. Conversion applies
// the spelling to IR values, and the interface models apply it to numbers.

#ifndef QOPT_IMPORT_TOSA_ELEMENTWISE_H
#define QOPT_IMPORT_TOSA_ELEMENTWISE_H

#include "qopt/Dialect/Qopt.h"

#include "mlir/Dialect/Tosa/IR/TosaOps.h"
#include "llvm/ADT/TypeSwitch.h"

#include <cfloat>

namespace qopt {

/// The function that `op` applies to its data operands as they are, if any.
inline std::optional<Function> getDirectFunction(mlir::Operation *op) {
  using enum Function;
  return llvm::StringSwitch<std::optional<Function>>(
             op->getName().stripDialect())
      .Case("maximum", Max)
      .Case("minimum", Min)
      .Case("negate", Neg)
      .Case("intdiv", Div)
      .Case("bitwise_and", BitAnd)
      .Case("bitwise_or", BitOr)
      .Case("bitwise_xor", BitXor)
      .Case("logical_left_shift", ShiftLeft)
      .Case("logical_and", And)
      .Case("logical_or", Or)
      .Case("logical_not", Not)
      .Cases({"add", "sub", "mul", "pow", "abs", "exp", "log", "erf", "tanh",
              "sigmoid", "sin", "cos", "floor", "ceil", "equal", "select"},
             symbolizeFunction(op->getName().stripDialect()))
      .Default(std::nullopt);
}

/// Leaves out the shift of `mul` and the zero points of `negate`.
inline unsigned countDataOperands(mlir::Operation *op) {
  if (llvm::isa<mlir::tosa::NegateOp>(op))
    return 1;
  return llvm::isa<mlir::tosa::MulOp>(op) ? 2 : op->getNumOperands();
}

inline double getNumber(mlir::Attribute attribute) {
  if (auto real = llvm::dyn_cast<mlir::FloatAttr>(attribute))
    return real.getValueAsDouble();
  auto integer = llvm::cast<mlir::IntegerAttr>(attribute);
  return integer.getValue().roundToDouble(
      !integer.getType().isUnsignedInteger());
}

/// Exporters write a ReLU as a clamp from 0 to the largest float.
inline bool isRelu(mlir::tosa::ClampOp op) {
  return getNumber(op.getMinVal()) == 0 && getNumber(op.getMaxVal()) >= FLT_MAX;
}

/// `apply(function, operands)` and `constant(number)` give values of type T.
template <typename T, typename Apply, typename Constant>
std::optional<T> spellElementwise(mlir::Operation *op, llvm::ArrayRef<T> x,
                                  Apply apply, Constant constant) {
  namespace tosa = mlir::tosa;
  using enum Function;
  if (std::optional<Function> function = getDirectFunction(op))
    return apply(*function, x);
  return llvm::TypeSwitch<mlir::Operation *, std::optional<T>>(op)
      .Case([&](tosa::ClampOp clamp) {
        if (isRelu(clamp))
          return apply(Relu, x);
        return apply(Clamp, {x[0], constant(getNumber(clamp.getMinVal())),
                             constant(getNumber(clamp.getMaxVal()))});
      })
      .Case([&](tosa::ReciprocalOp) { return apply(Div, {constant(1), x[0]}); })
      .Case([&](tosa::RsqrtOp) {
        return apply(Div, {constant(1), apply(Sqrt, x)});
      })
      .Case([&](tosa::GreaterOp) { return apply(Less, {x[1], x[0]}); })
      .Case(
          [&](tosa::GreaterEqualOp) { return apply(LessEqual, {x[1], x[0]}); })
      .Case([&](tosa::LogicalXorOp) { return apply(Not, {apply(Equal, x)}); })
      .Default(std::nullopt);
}

} // namespace qopt

#endif // QOPT_IMPORT_TOSA_ELEMENTWISE_H
