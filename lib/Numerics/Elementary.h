// Elementary functions that give the same bits on every CPU.
//
// Generated kernels repeat these operation for operation, so each is
// straight-line code, and a change here needs the same change there. Every NaN
// result is the positive quiet NaN.

#ifndef QOPT_NUMERICS_ELEMENTARY_H
#define QOPT_NUMERICS_ELEMENTARY_H

namespace qopt::elementary {

/// Within 2 ulp. A result that would be subnormal is 0.
float exp(float x);

/// Within 2 ulp.
float log(float x);

/// Within 2 ulp, and exactly 1 or -1 far from 0.
float erf(float x);
float tanh(float x);

/// Within 2e-7 for |x| < 1e4. Accuracy fades beyond that and is gone by 1e7,
/// but the result of a finite argument stays in [-1, 1].
float sin(float x);
float cos(float x);

/// `exp(y * log(|x|))` with C's signs and special cases. The relative error is
/// within 2e-7 * (1 + |log(result)|), so integer powers need not be exact.
float pow(float x, float y);

} // namespace qopt::elementary

#endif // QOPT_NUMERICS_ELEMENTARY_H
