// Both arms of every select are computed, as they are in vector code. An arm
// may hold nonsense where it is not chosen; integers are unsigned so that this
// is never undefined.

#include "Base/Numerics/Elementary.h"

#include "Base/Numerics/ElementaryConstants.h"

#include <algorithm>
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

/// x = 2^n (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
struct Binade {
  float n;
  float f;
};

Binade findBinade(float x) {
  bool isSubnormal = x < smallestNormal;
  float normal = select(isSubnormal, x * subnormalScale, x);
  uint32_t offset = toBits(normal) - rootHalfBits;
  auto exponent =
      static_cast<uint32_t>(static_cast<int32_t>(offset) >> mantissaBits);
  return {fromBits(toBits(roundingShift) + exponent) -
              select(isSubnormal, roundingShift + mantissaBits, roundingShift),
          fromBits((offset & mantissaMask) + rootHalfBits) - 1};
}

/// `magnitude + offset` less whole half turns, and negated if those are odd.
/// It counts in 2^-63 half turns, so that whole turns overflow and drop out.
float reduceByLongPi(float magnitude, uint64_t offset) {
  uint64_t mantissa = (toBits(magnitude) & mantissaMask) + mantissaMask + 1;
  int64_t shift =
      int64_t{toBits(magnitude) >> mantissaBits} - unshiftedExponent;
  uint64_t angle = offset;
  for (uint32_t word : inversePiWords) {
    if (shift < 64)
      angle += (mantissa * word) << std::max<int64_t>(shift, 0) >>
               std::clamp<int64_t>(-shift, 0, 63);
    shift -= 32;
  }
  float rest = static_cast<float>(static_cast<int64_t>(angle << 1)) * 0x1p-64F;
  return flipSign(std::fma(rest, piHigh, rest * piLow),
                  static_cast<uint32_t>((angle + quarterTurn) >> 32));
}

/// sin(magnitude + offset). `halfTurns` of pi bring the magnitude within pi / 2
/// of 0, and the lowest bit of `count` says whether that negates the sine.
float sinOfSum(float magnitude, uint64_t offset, float halfTurns, float count) {
  float r =
      std::fma(halfTurns, -piLow, std::fma(halfTurns, -piHigh, magnitude));
  r = flipSign(r, toBits(count) << 31);
  if (magnitude > shortPiLimit || std::abs(r) < magnitude * shortPiShare)
    r = reduceByLongPi(magnitude, offset);
  float square = r * r;
  float result = std::fma(r * square, evaluate(sinCoefficients, square), r);
  result = select(result > 1, 1, result);
  return select(result < -1, -1, result);
}

/// 2^(y log2(base)). Each op keeps what it rounds off in a second float, so
/// that the error before the last rounding cannot spoil an exact power.
float raise(float base, float y) {
  auto [n, f] = findBinade(base);
  n = select(base == 0, -infinity, select(base < infinity, n, base));
  float z = f / (f + 2);
  float square = z * z;
  float remainder = std::fma(-z, f, std::fma(z, -2.0F, f));
  float high = z * twoOverLn2High;
  float low = std::fma(
      z, std::fma(square, evaluate(log2Coefficients, square), twoOverLn2Low),
      std::fma(z, twoOverLn2High, -high));
  low = std::fma(remainder, std::fma(square - z, inverseLn2, inverseLn2), low);
  float logHigh = n + high;
  float logLow = ((n - logHigh) + high) + low;

  // The exponent is k + r, with a whole k.
  float exponent = y * (logHigh + low);
  float shifted = exponent + roundingShift;
  float r = std::fma(y, logLow, std::fma(y, logHigh, -shifted + roundingShift));
  float linear = std::fma(r, ln2High, 1.0F);
  float reduced =
      linear + std::fma(r, std::fma(r, evaluate(exp2Coefficients, r), ln2Low),
                        std::fma(r, ln2High, 1 - linear));
  // 2^k may be no normal float, but each half of it is.
  uint32_t half = toBits(shifted) >> 1 << mantissaBits;
  uint32_t otherHalf = (toBits(shifted) << mantissaBits) - half;
  float result =
      fromBits(toBits(reduced) + half) * fromBits(otherHalf + toBits(1));
  result = select(exponent < exp2Highest, result, exponent + infinity);
  return select(exponent < exp2Lowest, 0, result);
}

/// For `directExponents`.
float raiseDirectly(float base, float y) {
  if (y == -0.5F)
    return 1 / std::sqrt(base);
  if (y == 0.5F || y == 1.5F)
    return std::sqrt(base) * (y > 1 ? base : 1);
  float first = y < 0 ? 1 / base : base * base;
  return y == -1 ? first : first * first;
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
  auto [n, f] = findBinade(x);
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
  float result = flipSign(
      sinOfSum(magnitude, 0, shifted - roundingShift, shifted), toBits(x));
  return select(magnitude < infinity, result, notANumber);
}

float cos(float x) {
  // cos((n - 1/2) pi + r) is sin(r), negated for odd n.
  float magnitude = std::abs(x);
  float shifted = std::fma(magnitude, inversePi, 0.5F) + roundingShift;
  float halfTurns = (shifted - roundingShift) - 0.5F;
  float result = sinOfSum(magnitude, quarterTurn, halfTurns, shifted);
  return select(magnitude < infinity, result, notANumber);
}

float pow(float x, float y) {
  float base = std::abs(x);
  float power = std::abs(y);
  float result = select(base == 1, 1, raise(base, y));
  if (std::ranges::count(directExponents, y) > 0)
    result = raiseDirectly(base, y);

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
