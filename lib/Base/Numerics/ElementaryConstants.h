// The numbers behind Elementary.h, shared with the kernel generator.
//
// Polynomials are minimax fits, listed highest degree first and evaluated by
// Horner's rule with fma.

#ifndef QOPT_BASE_NUMERICS_ELEMENTARYCONSTANTS_H
#define QOPT_BASE_NUMERICS_ELEMENTARYCONSTANTS_H

#include <array>
#include <cstdint>
#include <limits>

namespace qopt::elementary {

inline constexpr float infinity = std::numeric_limits<float>::infinity();
inline constexpr float notANumber = std::numeric_limits<float>::quiet_NaN();
inline constexpr float smallestNormal = std::numeric_limits<float>::min();

inline constexpr uint32_t signMask = 0x80000000;
inline constexpr uint32_t mantissaMask = 0x007FFFFF;
inline constexpr int mantissaBits = 23;

/// Adding this rounds a value below 2^22 to an integer, which then sits in the
/// low bits of the sum.
inline constexpr float roundingShift = 0x1.8p23F;
/// Every float from here up is an integer.
inline constexpr float integerThreshold = 0x1p23F;

// A constant split in two is its nearest float and what that leaves over.
inline constexpr float ln2High = 0.6931472F;
inline constexpr float ln2Low = -1.9046542e-09F;
inline constexpr float inverseLn2 = 1.442695F;
inline constexpr float piHigh = 3.1415927F;
inline constexpr float piLow = -8.742278e-08F;
inline constexpr float inversePi = 0.31830987F;

/// The first and last arguments whose exponential is a normal float.
inline constexpr float expLowest = -87.33654F;
inline constexpr float expHighest = 88.72283F;
/// exp(r) = 1 + r + r^2 P(r) for |r| <= ln(2) / 2.
inline constexpr std::array expCoefficients = {
    0.0013820743F, 0.008368676F, 0.041668266F, 0.16666521F, 0.49999994F};

/// Makes any subnormal normal, by adding `mantissaBits` to its exponent.
inline constexpr float subnormalScale = 0x1p23F;
inline constexpr uint32_t rootHalfBits = 0x3F3504F3;
/// log(1 + f) = f + f^2 P(f) for 1 + f between sqrt(1/2) and sqrt(2).
inline constexpr std::array logCoefficients = {
    -0.07622862F, 0.12908499F, -0.13244689F, 0.14181219F, -0.16608763F,
    0.20002F,     -0.250016F,  0.33333325F,  -0.49999988F};

inline constexpr float twoOverLn2High = 2.88539F;
inline constexpr float twoOverLn2Low = 3.851926e-08F;
/// log2(1 + f) = 2 z / ln(2) + z^3 P(z^2), where z = f / (2 + f).
inline constexpr std::array log2Coefficients = {0.33658916F, 0.4119012F,
                                                0.5770798F, 0.9617967F};
/// 2^r = 1 + r ln(2) + r^2 P(r) for |r| <= 1 / 2.
inline constexpr std::array exp2Coefficients = {1.5291369e-05F, 0.00015453192F,
                                                0.0013333522F,  0.009618082F,
                                                0.05550411F,    0.2402265F};
/// Beyond these exponents, a power of two is surely 0 or infinite.
inline constexpr float exp2Lowest = -160;
inline constexpr float exp2Highest = 130;
/// Common exponents that take only roots, products and quotients.
inline constexpr std::array directExponents = {-2.0F, -1.0F, -0.5F,
                                               0.5F,  1.5F,  4.0F};

inline constexpr float tanhThreshold = 0.625F;
/// tanh(x) = x + x^3 P(x^2) below the threshold.
inline constexpr std::array tanhCoefficients = {
    -0.005716203F, 0.020649709F, -0.053743172F, 0.13331486F, -0.33333284F};

inline constexpr float erfThreshold = 1;
/// From here up, erf rounds to 1.
inline constexpr float erfSaturation = 4;
/// erf(x) = x + x P(x^2) below the threshold.
inline constexpr std::array erfNearCoefficients = {
    7.806903e-05F, -0.0007997853F, 0.005187162F, -0.026853347F,
    0.11283579F,   -0.37612626F,   0.12837917F};
/// erf(x) = 1 - exp(P(x - threshold)) from the threshold to saturation.
inline constexpr std::array erfFarCoefficients = {
    0.000102149424F, -0.0015195302F, 0.009495929F, -0.041282956F,
    -0.8431683F,     -2.638963F,     -1.8496056F};

/// sin(r) = r + r^3 P(r^2) for |r| <= pi / 2.
inline constexpr std::array sinCoefficients = {2.5987572e-06F, -0.00019806015F,
                                               0.008333009F, -0.16666657F};

/// Two floats hold enough of pi for an angle up to the limit, unless less than
/// this share of the angle is left once whole half turns are taken away.
inline constexpr float shortPiLimit = 0x1p17F;
inline constexpr float shortPiShare = 0x1p-24F;
/// The bits of 1 / pi after the point, enough for the largest float.
inline constexpr std::array<uint32_t, 6> inversePiWords = {
    0x517CC1B7, 0x27220A94, 0xFE13ABE8, 0xFA9A6EE0, 0x6DB14ACC, 0x9E21C820};
/// In units of 2^-63 half turns, a float's mantissa times the first word needs
/// no shift if the float has this biased exponent.
inline constexpr int unshiftedExponent = 119;
inline constexpr uint64_t quarterTurn = uint64_t{1} << 62;

} // namespace qopt::elementary

#endif // QOPT_BASE_NUMERICS_ELEMENTARYCONSTANTS_H
