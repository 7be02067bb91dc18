// The passes that make a calibrated model more accurate, and the statistics
// that calibration leaves in the IR for them. docs/reference/calibration.md has
// the methods.

#ifndef QOPT_QUANTIZE_REFINE_REFINE_H
#define QOPT_QUANTIZE_REFINE_REFINE_H

#include "Base/Numerics/ChannelStatistics.h"
#include "Quantize/Recipe/Refinements.h"
#include "qopt/Dialect/Qopt.h"
#include "qopt/Numerics/Statistics.h"

#include "mlir/Pass/PassManager.h"

namespace qopt {

void addRefinementPasses(mlir::OpPassManager &passes, Refinements chosen);
/// Adds only the passes that fit the weights to their codes, or only the
/// earlier ones, which keep what the float model computes.
void addRefinementPasses(mlir::OpPassManager &passes, Refinements chosen,
                         bool fitsWeights);

/// Warns, in the name of `pass`, if no op holds the statistics that `which`
/// reads.
void warnWithoutStatistics(mlir::ModuleOp module, const mlir::Pass &pass,
                           Refinement which);
/// Silences `warnWithoutStatistics` until `dropRefineAttributes`. Calibration
/// runs its refinements even on a model that had no data or nothing to see.
void allowMissingStatistics(mlir::ModuleOp module);

/// What a `qopt.observe` saw along its last axis. Each list has an entry for
/// each channel.
struct SeenChannels {
  static SeenChannels summarize(llvm::ArrayRef<ChannelStatistics> channels);
  static std::optional<SeenChannels> read(ObserveOp op);
  void attachTo(ObserveOp op) const;

  std::vector<float> min, max, mean;
  /// The fewest values that a channel saw.
  int64_t count = 0;
};

/// The statistics of all of a group's values, with a histogram.
std::optional<Statistics> readHistogram(ObserverOp observer);
void attachHistogram(ObserverOp observer, const Statistics &statistics);

/// Each observer's `qopt.observe` ops.
class ObserverTable {
public:
  explicit ObserverTable(mlir::ModuleOp module);

  ObserverOp lookUp(ObserveOp op) const {
    return symbols.lookup<ObserverOp>(op.getObserverAttr().getAttr());
  }
  llvm::ArrayRef<ObserveOp> getMembers(ObserverOp observer) const;
  bool isDynamic(ObserveOp op) const {
    return llvm::isa<DynamicSpecAttr>(lookUp(op).getSpec());
  }
  /// Whether the user wrote its spec, or a derived spec takes its scale from
  /// it.
  bool isPinned(ObserverOp observer) const {
    return pinned.contains(observer.getSymNameAttr());
  }

private:
  mlir::SymbolTable symbols;
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<ObserveOp, 1>> members;
  llvm::DenseSet<mlir::StringAttr> pinned;
};

} // namespace qopt

#endif // QOPT_QUANTIZE_REFINE_REFINE_H
