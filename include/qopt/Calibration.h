// Calibration on data that the caller holds. docs/guides/embedding.md describes
// it.

#ifndef QOPT_CALIBRATION_H
#define QOPT_CALIBRATION_H

#include "qopt/Support/Tensor.h"
#include "qopt/Transforms/Passes.h"

#include <functional>

namespace qopt {

/// Data that is asked for one sample at a time, so it need not fit in memory.
struct Samples {
  int64_t count = 0;
  /// One tensor for each input of the model. It is called in order, on the
  /// thread that runs the pass. To stop calibration, emit an error and fail.
  std::function<mlir::FailureOr<std::vector<Tensor>>(int64_t number)> get;
};

/// `--qopt-calibrate`, with `samples` in place of `options.data`.
std::unique_ptr<mlir::Pass> createCalibratePass(CalibratePassOptions options,
                                                Samples samples);

} // namespace qopt

#endif // QOPT_CALIBRATION_H
