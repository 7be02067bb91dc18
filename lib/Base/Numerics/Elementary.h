// Elementary functions that give the same bits on every CPU.
//
// Generated kernels repeat these operation for operation, so a change here
// needs the same change there. Every NaN result is the positive quiet NaN.

#ifndef QOPT_BASE_NUMERICS_ELEMENTARY_H
#define QOPT_BASE_NUMERICS_ELEMENTARY_H

namespace qopt::elementary {

/// Within 2 ulp. A result that would be subnormal is 0.
float exp(float x);

/// Within 2 ulp.
float log(float x);

/// Within 2 ulp, and exactly 1 or -1 far from 0.
float erf(float x);
float tanh(float x);

/// Within 2.5 ulp for any finite argument, and never outside [-1, 1].
float sin(float x);
float cos(float x);

/// Exact if the power is a float, and else within 3 ulp. It has C's special
/// cases.
float pow(float x, float y);

} // namespace qopt::elementary

#endif // QOPT_BASE_NUMERICS_ELEMENTARY_H
