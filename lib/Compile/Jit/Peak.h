// The rate at which one core multiplies and adds, to hold kernels against.

#ifndef QOPT_COMPILE_JIT_PEAK_H
#define QOPT_COMPILE_JIT_PEAK_H

#include "Base/Target/Target.h"
#include "qopt/Dialect/Qopt.h"

namespace qopt {

/// In multiply-adds a second, with the target's plain dot product on operands
/// from the first-level cache.
struct Peak {
  double codes = 0;
  double floats = 0;

  /// The one that applies to the arithmetic of `launch`.
  double get(LaunchOp launch) const;
};

/// Takes some tens of milliseconds. The context has compiled a model before.
mlir::FailureOr<Peak> measurePeak(mlir::MLIRContext *context,
                                  const Target &target);

} // namespace qopt

#endif // QOPT_COMPILE_JIT_PEAK_H
