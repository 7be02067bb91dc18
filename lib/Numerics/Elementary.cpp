// Both arms of every select are computed, as they are in vector code. An arm
// may hold nonsense where it is not chosen; integers are unsigned so that this
// is never undefined.

#include "Numerics/Elementary.h"

#include "Numerics/ElementaryConstants.h"

#include <bit>
#include <cmath>
#include <span>

namespace qopt::elementary {
namespace {

uint32_t toBits(float x) { return std::bit_cast<uint32_t>(x); }
float fromBits(uint32_t bits) { return std::bit_cast<float>(bits); }

float select(bool condition, float ifTrue, float ifFalse) {
  return condition ? ifTrue : ifFalse;
}

/// Negates `x` if the top bit of `bits` is set.
float flipSign(float x, uint32_t bits) {
  return fromBits(toBits(x) ^ (bits & signMask));
}

float evaluate(std::span<const float> coefficients, float x) {
  float sum = coefficients.front();
  for (float coefficient : coefficients.subspan(1))
    sum = std::fma(sum, x, coefficient);
  return sum;
}

/// sin(x - halfTurns * pi), for a difference within pi / 2.
float sinReduced(float x, float halfTurns) {
  float r = std::fma(halfTurns, -piLow, std::fma(halfTurns, -piHigh, x));
  float square = r * r;
  float result = std::fma(r * square, evaluate(sinCoefficients, square), r);
  result = select(result > 1, 1, result);
  return select(result < -1, -1, result);
}

bool isInteger(float magnitude) {
  float rounded = (magnitude + integerThreshold) - integerThreshold;
  return select(magnitude < integerThreshold, rounded, magnitude) == magnitude;
}

} // namespace

float exp(float x) {
  // x = n ln(2) + r, and n is added straight to the exponent of exp(r).
  float shifted = std::fma(x, inverseLn2, roundingShift);
  float n = shifted - roundingShift;
  float r = std::fma(n, -ln2Low, std::fma(n, -ln2High, x));
  float reduced = std::fma(r * r, evaluate(expCoefficients, r), r) + 1;
  float result = fromBits(toBits(reduced) + (toBits(shifted) << mantissaBits));
  result = select(x < expLowest, 0, result);
  result = select(x > expHighest, infinity, result);
  return select(std::isnan(x), notANumber, result);
}

float log(float x) {
  // x = 2^n (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
  bool isSubnormal = x < smallestNormal;
  float normal = select(isSubnormal, x * subnormalScale, x);
  uint32_t offset = toBits(normal) - rootHalfBits;
  float f = fromBits((offset & mantissaMask) + rootHalfBits) - 1;
  auto exponent =
      static_cast<uint32_t>(static_cast<int32_t>(offset) >> mantissaBits);
  float n = fromBits(toBits(roundingShift) + exponent) -
            select(isSubnormal, roundingShift + mantissaBits, roundingShift);
  float reduced = std::fma(f * f, evaluate(logCoefficients, f), f);
  float result = std::fma(n, ln2High, std::fma(n, ln2Low, reduced));
  result = select(x == infinity, infinity, result);
  result = select(x == 0, -infinity, result);
  return select(x >= 0, result, notANumber);
}

float erf(float x) {
  float magnitude = std::abs(x);
  float near =
      std::fma(magnitude, evaluate(erfNearCoefficients, x * x), magnitude);
  float far = 1 - exp(evaluate(erfFarCoefficients, magnitude - erfThreshold));
  float result = select(magnitude < erfThreshold, near, far);
  result = select(magnitude < erfSaturation, result, 1);
  return select(std::isnan(x), notANumber, flipSign(result, toBits(x)));
}

float tanh(float x) {
  float magnitude = std::abs(x);
  float square = x * x;
  float near = std::fma(magnitude * square, evaluate(tanhCoefficients, square),
                        magnitude);
  float far = 1 - 2 / (exp(magnitude + magnitude) + 1);
  float result = select(magnitude < tanhThreshold, near, far);
  return select(std::isnan(x), notANumber, flipSign(result, toBits(x)));
}

float sin(float x) {
  // sin(n pi + r) is sin(r), negated for odd n.
  float magnitude = std::abs(x);
  float shifted = std::fma(magnitude, inversePi, roundingShift);
  float result = flipSign(sinReduced(magnitude, shifted - roundingShift),
                          (toBits(shifted) << 31) ^ toBits(x));
  return select(magnitude < infinity, result, notANumber);
}

float cos(float x) {
  // cos((n - 1/2) pi + r) is sin(r), negated for odd n.
  float magnitude = std::abs(x);
  float shifted = std::fma(magnitude, inversePi, 0.5F) + roundingShift;
  float halfTurns = (shifted - roundingShift) - 0.5F;
  float result =
      flipSign(sinReduced(magnitude, halfTurns), toBits(shifted) << 31);
  return select(magnitude < infinity, result, notANumber);
}

float pow(float x, float y) {
  float base = std::abs(x);
  float power = std::abs(y);
  float result = select(base == 1, 1, exp(y * log(base)));
  result = select(y == 1, base, result);

  // A negative base keeps its sign under an odd power. If finite, it has no
  // fractional power.
  float whole =
      select(isInteger(power * 0.5F), result, flipSign(result, toBits(x)));
  float fractional =
      select(x < 0, select(base < infinity, notANumber, result), result);
  result = select(isInteger(power), whole, fractional);
  result = select(std::isnan(result), notANumber, result);
  return select(y == 0, 1, result);
}

} // namespace qopt::elementary
