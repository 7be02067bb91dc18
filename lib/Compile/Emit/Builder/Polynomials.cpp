// Numerics/Elementary.cpp explains the mathematics.

#include "Base/Numerics/ElementaryConstants.h"
#include "Compile/Emit/Builder/Real.h"

#include "mlir/Dialect/Vector/IR/VectorOps.h"

#include <cmath>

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
  Bits with(std::integral auto constant) const {
    return with<Op>(like(constant).value);
  }
  Bits like(int64_t constant) const {
    Bits result = *this;
    result.value = sample.getEmitter().splatInteger(value.getType(), constant);
    return result;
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

struct Binade {
  Real n;
  Real f;
};

Binade findBinade(Real x) {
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
  return {biased -
              x.like(roundingShift)
                  .replacedWhere(isSubnormal, roundingShift + mantissaBits),
          f};
}

Real reduceByLongPi(Real magnitude, uint64_t offset) {
  using namespace arith;
  Emitter &emitter = magnitude.getEmitter();
  Bits bits(magnitude);
  Type narrow = bits.value.getType();
  bits.value = emitter.emit<ExtUIOp>(withElement(narrow, emitter.getI64Type()),
                                     bits.value);
  Bits mantissa =
      bits.with<AndIOp>(mantissaMask).with<AddIOp>(mantissaMask + 1);
  Bits shift = bits.with<ShRUIOp>(mantissaBits).with<SubIOp>(unshiftedExponent);
  Bits zero = bits.like(0);
  Bits angle = bits.like(offset);
  for (uint32_t word : inversePiWords) {
    Bits left = shift.with<MaxSIOp>(0).with<MinSIOp>(63);
    Bits right =
        zero.with<SubIOp>(shift.value).with<MaxSIOp>(0).with<MinSIOp>(63);
    Bits term = mantissa.with<MulIOp>(word)
                    .with<ShLIOp>(left.value)
                    .with<ShRUIOp>(right.value);
    Value counts = emitter.emit<CmpIOp>(CmpIPredicate::slt, shift.value,
                                        bits.like(64).value);
    angle = angle.with<AddIOp>(
        emitter.emit<SelectOp>(counts, term.value, zero.value));
    shift = shift.with<SubIOp>(32);
  }
  Real rest = Real(emitter, emitter.emit<SIToFPOp>(Value(magnitude).getType(),
                                                   angle.shifted(1).value)) *
              0x1p-64F;
  Bits sign = angle.with<AddIOp>(quarterTurn).with<ShRUIOp>(32);
  sign.value = emitter.emit<TruncIOp>(narrow, sign.value);
  return flipSign(rest.fma(piHigh, rest * piLow), sign);
}

/// `usual`, or `rare()` where `condition` holds. A vector in which no lane
/// needs it does not compute it.
Real replaceRarely(Real usual, Value condition, function_ref<Real()> rare) {
  Emitter &emitter = usual.getEmitter();
  auto replace = [&] { return Values{usual.replacedWhere(condition, rare())}; };
  if (!isa<VectorType>(condition.getType()))
    return {emitter, replace()[0]};
  Value any =
      emitter.emit<vector::ReductionOp>(vector::CombiningKind::OR, condition);
  return {emitter,
          emitter.choose(any, replace, [&] { return Values{usual}; })[0]};
}

Real sinOfSum(Real magnitude, uint64_t offset, Real halfTurns, Real count) {
  Real r = halfTurns.fma(-piLow, halfTurns.fma(-piHigh, magnitude));
  r = flipSign(r, Bits(count).shifted(31));
  Value isLarge = magnitude > shortPiLimit;
  Value cancels = r.abs() < magnitude * shortPiShare;
  r = replaceRarely(r, r.getEmitter().emit<arith::OrIOp>(isLarge, cancels),
                    [&] { return reduceByLongPi(magnitude, offset); });
  Real square = r * r;
  Real result = (r * square).fma(evaluate(sinCoefficients, square), r);
  result = result.replacedWhere(result > 1.0F, 1.0F);
  return result.replacedWhere(result < -1.0F, -1.0F);
}

Real raise(Real base, Real y) {
  auto [n, f] = findBinade(base);
  n = choose(base < infinity, n, base);
  n = n.replacedWhere(base.equals(0.0F), -infinity);
  Real z = f / (f + 2.0F);
  Real square = z * z;
  Real remainder = (-z).fma(f, z.fma(-2.0F, f));
  Real high = z * twoOverLn2High;
  Real slope = square.fma(evaluate(log2Coefficients, square), twoOverLn2Low);
  Real low = z.fma(slope, z.fma(twoOverLn2High, -high));
  low = remainder.fma((square - z).fma(inverseLn2, inverseLn2), low);
  Real logHigh = n + high;
  Real logLow = ((n - logHigh) + high) + low;

  Real exponent = y * (logHigh + low);
  Real shifted = exponent + roundingShift;
  Real r = y.fma(logLow, y.fma(logHigh, -shifted + roundingShift));
  Real linear = r.fma(ln2High, 1.0F);
  Real curve = r.fma(evaluate(exp2Coefficients, r), ln2Low);
  Real reduced = linear + r.fma(curve, r.fma(ln2High, r.like(1.0F) - linear));
  Bits half = Bits(shifted).with<arith::ShRUIOp>(1).shifted(mantissaBits);
  Real otherFactor = Bits(shifted)
                         .shifted(mantissaBits)
                         .with<arith::SubIOp>(half.value)
                         .with<arith::AddIOp>(llvm::bit_cast<uint32_t>(1.0F))
                         .toReal();
  Real result =
      Bits(reduced).with<arith::AddIOp>(half.value).toReal() * otherFactor;
  Real overflow = exponent + infinity;
  result = choose(exponent < exp2Highest, result, overflow);
  return result.replacedWhere(exponent < exp2Lowest, 0.0F);
}

Real raiseDirectly(Real base, float y) {
  if (y != std::floor(y)) {
    Real root = base.apply<math::SqrtOp>();
    if (y < 0)
      return base.like(1.0F) / root;
    return y > 1 ? root * base : root;
  }
  Real first = y < 0 ? base.like(1.0F) / base : base * base;
  return y == -1 ? first : first * first;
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

Real sigmoid(Real x, bool mayBeNan) {
  // Beside the 1, the least exponential is as good as 0. Negating last lets the
  // sign go into the multiply-adds.
  Real power = expInRange(-choose(x < -expLowest, x, x.like(-expLowest)));
  Real result =
      (x.like(1.0F) / (power + 1.0F)).replacedWhere(x < -expHighest, 0.0F);
  return mayBeNan ? result.replacedWhere(x.isNan(), x) : result;
}

Real log(Real x) {
  auto [n, f] = findBinade(x);
  Real reduced = (f * f).fma(evaluate(logCoefficients, f), f);
  return n.fma(ln2High, n.fma(ln2Low, reduced))
      .replacedWhere(x.equals(infinity), infinity)
      .replacedWhere(x.equals(0.0F), -infinity)
      .replacedWhere(x < 0.0F, notANumber)
      .replacedWhere(x.isNan(), x);
}

Real erf(Real x) {
  // The result is 1 from the saturation on. A NaN passes through `near`.
  Real magnitude = x.abs();
  magnitude = magnitude.replacedWhere(magnitude > erfSaturation, erfSaturation);
  // Wherever `far` is chosen, the exponent is in range.
  Real far = x.like(1.0F) -
             expInRange(evaluate(erfFarCoefficients, magnitude - erfThreshold));
  Real near = magnitude.fma(
      evaluate(erfNearCoefficients, magnitude * magnitude), magnitude);
  return flipSign(choose(x.like(erfThreshold) <= magnitude, far, near),
                  Bits(x));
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
  Real result = sinOfSum(magnitude, 0, shifted - roundingShift, shifted);
  result = flipSign(result, Bits(x));
  return choose(magnitude < infinity, result, x.like(notANumber));
}

Real cos(Real x) {
  Real magnitude = x.abs();
  Real shifted = magnitude.fma(inversePi, 0.5F) + roundingShift;
  Real halfTurns = (shifted - roundingShift) - 0.5F;
  Real result = sinOfSum(magnitude, quarterTurn, halfTurns, shifted);
  return choose(magnitude < infinity, result, x.like(notANumber));
}

Real pow(Real x, Real y) {
  Real base = x.abs();
  Real power = y.abs();
  Real result = raise(base, y).replacedWhere(base.equals(1.0F), 1.0F);
  for (float direct : directExponents) {
    Value isDirect = y.equals(direct);
    result = result.replacedWhere(isDirect, raiseDirectly(base, direct));
  }
  Real whole =
      choose(isInteger(power * 0.5F), result, flipSign(result, Bits(x)));
  Real fractional = choose(
      x < 0.0F, result.replacedWhere(base < infinity, notANumber), result);
  return choose(isInteger(power), whole, fractional)
      .replacedWhere(y.equals(0.0F), 1.0F);
}

Real pow(Real x, float y) {
  if (y == 0 || !std::isfinite(y))
    return pow(x, x.like(y));
  Real base = x.abs();
  Real result = llvm::is_contained(directExponents, y) ? raiseDirectly(base, y)
                                                       : raise(base, x.like(y));
  if (y == std::floor(y))
    return std::fmod(y, 2) == 0 ? result : flipSign(result, Bits(x));
  Real ifNegative = result.replacedWhere(base < infinity, notANumber);
  return result.replacedWhere(x < 0.0F, ifNegative);
}

} // namespace qopt::codegen
