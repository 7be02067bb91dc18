// Numerics/Elementary.cpp explains the mathematics.

#include "Codegen/Emit/Real.h"
#include "Numerics/ElementaryConstants.h"

using namespace mlir;

namespace qopt::codegen {

using namespace elementary;

namespace {

/// Arithmetic on the bits of floats.
struct Bits {
  explicit Bits(Real x) : sample(x), value(x.getBits()) {}

  template <typename Op>
  Bits with(Value other) const {
    Bits result = *this;
    result.value = sample.getEmitter().emit<Op>(value, other);
    return result;
  }
  template <typename Op>
  Bits with(uint32_t constant) const {
    return with<Op>(
        sample.getEmitter().splatInteger(value.getType(), constant));
  }
  Bits shifted(uint32_t amount) const { return with<arith::ShLIOp>(amount); }
  Real toReal() const { return sample.fromBits(value); }

  Real sample;
  Value value;
};

Real flipSign(Real x, const Bits &sign) {
  return Bits(x)
      .with<arith::XOrIOp>(sign.with<arith::AndIOp>(signMask).value)
      .toReal();
}

Real evaluate(ArrayRef<float> coefficients, Real x) {
  Real sum = x.like(coefficients.front());
  for (float coefficient : coefficients.drop_front())
    sum = sum.fma(x, coefficient);
  return sum;
}

Real choose(Value condition, Real ifTrue, Real ifFalse) {
  return ifFalse.replacedWhere(condition, ifTrue);
}

/// `exp` where the result is a normal float.
Real expInRange(Real x) {
  Real shifted = x.fma(inverseLn2, roundingShift);
  Real n = shifted - roundingShift;
  Real r = n.fma(-ln2Low, n.fma(-ln2High, x));
  Real reduced = (r * r).fma(evaluate(expCoefficients, r), r) + 1.0F;
  return Bits(reduced)
      .with<arith::AddIOp>(Bits(shifted).shifted(mantissaBits).value)
      .toReal();
}

Real sinReduced(Real x, Real halfTurns) {
  Real r = halfTurns.fma(-piLow, halfTurns.fma(-piHigh, x));
  Real square = r * r;
  Real result = (r * square).fma(evaluate(sinCoefficients, square), r);
  result = result.replacedWhere(result > 1.0F, 1.0F);
  return result.replacedWhere(result < -1.0F, -1.0F);
}

Value isInteger(Real magnitude) {
  Real rounded = (magnitude + integerThreshold) - integerThreshold;
  return choose(magnitude < integerThreshold, rounded, magnitude)
      .equals(magnitude);
}

} // namespace

Real exp(Real x) {
  return expInRange(x)
      .replacedWhere(x < expLowest, 0.0F)
      .replacedWhere(x > expHighest, infinity)
      .replacedWhere(x.isNan(), x);
}

Real log(Real x) {
  Value isSubnormal = x < smallestNormal;
  Real normal = choose(isSubnormal, x * subnormalScale, x);
  Bits offset = Bits(normal).with<arith::SubIOp>(rootHalfBits);
  Real f = offset.with<arith::AndIOp>(mantissaMask)
               .with<arith::AddIOp>(rootHalfBits)
               .toReal() -
           1.0F;
  Real biased =
      offset.with<arith::ShRSIOp>(mantissaBits)
          .with<arith::AddIOp>(llvm::bit_cast<uint32_t>(roundingShift))
          .toReal();
  Real n =
      biased - x.like(roundingShift)
                   .replacedWhere(isSubnormal, roundingShift + mantissaBits);
  Real reduced = (f * f).fma(evaluate(logCoefficients, f), f);
  return n.fma(ln2High, n.fma(ln2Low, reduced))
      .replacedWhere(x.equals(infinity), infinity)
      .replacedWhere(x.equals(0.0F), -infinity)
      .replacedWhere(x < 0.0F, notANumber)
      .replacedWhere(x.isNan(), x);
}

Real erf(Real x) {
  Real magnitude = x.abs();
  Real near = magnitude.fma(evaluate(erfNearCoefficients, x * x), magnitude);
  // Wherever `far` is chosen, the exponent is in range.
  Real far = x.like(1.0F) -
             expInRange(evaluate(erfFarCoefficients, magnitude - erfThreshold));
  Real result = choose(magnitude < erfThreshold, near, far);
  result = choose(magnitude < erfSaturation, result, x.like(1.0F));
  return flipSign(result, Bits(x)).replacedWhere(x.isNan(), x);
}

Real tanh(Real x) {
  Real magnitude = x.abs();
  Real square = x * x;
  Real near =
      (magnitude * square).fma(evaluate(tanhCoefficients, square), magnitude);
  Real far = x.like(1.0F) - x.like(2.0F) / (exp(magnitude + magnitude) + 1.0F);
  return flipSign(choose(magnitude < tanhThreshold, near, far), Bits(x));
}

Real sin(Real x) {
  Real magnitude = x.abs();
  Real shifted = magnitude.fma(inversePi, roundingShift);
  Real result =
      flipSign(sinReduced(magnitude, shifted - roundingShift),
               Bits(shifted).shifted(31).with<arith::XOrIOp>(x.getBits()));
  return choose(magnitude < infinity, result, x.like(notANumber));
}

Real cos(Real x) {
  Real magnitude = x.abs();
  Real shifted = magnitude.fma(inversePi, 0.5F) + roundingShift;
  Real halfTurns = (shifted - roundingShift) - 0.5F;
  Real result =
      flipSign(sinReduced(magnitude, halfTurns), Bits(shifted).shifted(31));
  return choose(magnitude < infinity, result, x.like(notANumber));
}

Real pow(Real x, Real y) {
  Real base = x.abs();
  Real power = y.abs();
  Real result = exp(y * log(base))
                    .replacedWhere(base.equals(1.0F), 1.0F)
                    .replacedWhere(y.equals(1.0F), base);
  Real whole =
      choose(isInteger(power * 0.5F), result, flipSign(result, Bits(x)));
  Real fractional = choose(
      x < 0.0F, result.replacedWhere(base < infinity, notANumber), result);
  return choose(isInteger(power), whole, fractional)
      .replacedWhere(y.equals(0.0F), 1.0F);
}

} // namespace qopt::codegen
