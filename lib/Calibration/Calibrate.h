// Calibration that the ranks of a job share.

#ifndef QOPT_CALIBRATION_CALIBRATE_H
#define QOPT_CALIBRATION_CALIBRATE_H

#include "Distributed/Communicator.h"
#include "qopt/Calibration.h"

namespace qopt {

/// `--qopt-calibrate`, with each rank running its share of the data. All end
/// with the ranges that one rank would find, and only rank 0 saves statistics.
std::unique_ptr<mlir::Pass> createCalibratePass(CalibratePassOptions options,
                                                Communicator &ranks);

} // namespace qopt

#endif // QOPT_CALIBRATION_CALIBRATE_H
