// Float arithmetic of the generated code, with operators.

#ifndef QOPT_COMPILE_EMIT_BUILDER_REAL_H
#define QOPT_COMPILE_EMIT_BUILDER_REAL_H

#include "Compile/Emit/Builder/Emitter.h"

#include "mlir/Dialect/Math/IR/Math.h"

namespace qopt::codegen {

/// `type`, a scalar or a vector, with other elements.
inline mlir::Type withElement(mlir::Type type, mlir::Type element) {
  auto vector = llvm::dyn_cast<mlir::VectorType>(type);
  return vector ? mlir::Type(vector.clone(element)) : element;
}

/// A float scalar or vector. A C++ float stands for a constant of the same
/// type. Each operator emits one op, and nothing is fused or reordered.
class Real {
public:
  Real(Emitter &emitter, Value value) : emitter(&emitter), value(value) {}

  operator Value() const { return value; }
  Emitter &getEmitter() const { return *emitter; }

  /// `other` as a value of this one's type.
  Real like(Real other) const { return other; }
  Real like(float constant) const {
    return {*emitter, emitter->splat(value.getType(), constant)};
  }

  Real operator+(auto other) const { return apply<mlir::arith::AddFOp>(other); }
  Real operator-(auto other) const { return apply<mlir::arith::SubFOp>(other); }
  Real operator*(auto other) const { return apply<mlir::arith::MulFOp>(other); }
  Real operator/(auto other) const { return apply<mlir::arith::DivFOp>(other); }
  Real operator-() const { return apply<mlir::arith::NegFOp>(); }
  Real abs() const { return apply<mlir::math::AbsFOp>(); }
  Real fma(auto factor, auto addend) const {
    return apply<mlir::math::FmaOp>(factor, addend);
  }

  using Predicate = mlir::arith::CmpFPredicate;
  Value operator<(auto other) const { return compare(Predicate::OLT, other); }
  Value operator>(auto other) const { return compare(Predicate::OGT, other); }
  Value operator<=(auto other) const { return compare(Predicate::OLE, other); }
  Value equals(auto other) const { return compare(Predicate::OEQ, other); }
  Value isNan() const { return compare(Predicate::UNO, *this); }

  /// `other` where `condition` holds, and this elsewhere.
  Real replacedWhere(Value condition, auto other) const {
    return {*emitter, emitter->emit<mlir::arith::SelectOp>(condition,
                                                           like(other), value)};
  }

  Value getBits() const {
    return emitter->emit<mlir::arith::BitcastOp>(
        withElement(value.getType(), emitter->getI32Type()), value);
  }
  Real fromBits(Value bits) const {
    return {*emitter,
            emitter->emit<mlir::arith::BitcastOp>(value.getType(), bits)};
  }

  template <typename Op>
  Real apply(auto... others) const {
    // A braced list emits its constants in order under any compiler.
    Values operands{value, like(others)...};
    return {*emitter,
            emitter->emit<Op>(mlir::TypeRange(value.getType()), operands)};
  }

private:
  Value compare(Predicate predicate, auto other) const {
    return emitter->emit<mlir::arith::CmpFOp>(predicate, value, like(other));
  }

  Emitter *emitter;
  Value value;
};

/// The functions of Numerics/Elementary.h, operation for operation. A NaN that
/// they give is not canonical.
Real exp(Real x);
Real sigmoid(Real x, bool mayBeNan);
Real log(Real x);
Real erf(Real x);
Real tanh(Real x);
Real sin(Real x);
Real cos(Real x);
Real pow(Real x, Real y);
/// The same bits, without the cases that this exponent rules out.
Real pow(Real x, float y);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_BUILDER_REAL_H
