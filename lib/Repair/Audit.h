// The check runs on data that calibrated the model, so it cannot see a range
// that new data will exceed. The statistics can.

#ifndef QOPT_REPAIR_AUDIT_H
#define QOPT_REPAIR_AUDIT_H

#include "Quantize/Calibrate/Statistics.h"

#include "llvm/ADT/StringSet.h"

namespace qopt {

/// The names of the layers whose input channels are evened out.
llvm::StringSet<> findBalancedLayers(mlir::ModuleOp observed);

/// Examines the static ranges that convolutions and matmuls read.
class RangeAudit {
public:
  /// `calibrated` has not been refined yet.
  void examine(mlir::ModuleOp calibrated, const StatisticsTable &table);

  /// The names of the layers whose input has rare, large values.
  llvm::StringSet<> findHeavyTails(mlir::ModuleOp refined) const;

  /// A line that names a range which rests on very few values, or nothing.
  llvm::StringRef getNote() const { return note; }

private:
  /// Judged with all channels together, and channel by channel.
  llvm::StringSet<> heavyTensors, heavyChannels;
  std::string note;
};

} // namespace qopt

#endif // QOPT_REPAIR_AUDIT_H
