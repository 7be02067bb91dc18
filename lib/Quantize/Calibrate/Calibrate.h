// Calibration for a caller that has ranks, or that calibrates more than once.

#ifndef QOPT_QUANTIZE_CALIBRATE_CALIBRATE_H
#define QOPT_QUANTIZE_CALIBRATE_CALIBRATE_H

#include "Quantize/Calibrate/Statistics.h"

namespace qopt {

struct CalibrationSession {
  /// Each runs its share of the data. All end with the ranges that one rank
  /// would find, and only rank 0 saves statistics.
  Communicator &ranks;
  /// In place of the options' data.
  const Samples *samples = nullptr;
  RunWatcher watchRun;
  /// The first calibration leaves them here. Later ones read the data only if
  /// they observe another value.
  std::optional<StatisticsTable> statistics;
  /// What each run hands to the next, in place of data.
  StatePorts states;
  /// Set by calibration if the model cannot run whole.
  std::optional<Blockage> blockage;
};

PhotoOptions getPhotoOptions(const CalibratePassOptions &options);

/// `--qopt-calibrate`, up to the refinements.
mlir::LogicalResult calibrate(mlir::ModuleOp module,
                              const CalibratePassOptions &options,
                              CalibrationSession &session);

} // namespace qopt

#endif // QOPT_QUANTIZE_CALIBRATE_CALIBRATE_H
