// Which layers a quantized model's error comes from. docs/guides/accuracy.md
// gives the method.

#ifndef QOPT_INSPECT_COMPARE_ATTRIBUTION_H
#define QOPT_INSPECT_COMPARE_ATTRIBUTION_H

#include "Compile/Jit/Engine.h"
#include "Inspect/Compare/Layers.h"
#include "Inspect/Compare/Variation.h"

namespace qopt {

/// Noise is a share of the signal's power.
struct LayerError : Layer {
  double getCausedNoise() const { return weightNoise + activationNoise; }

  /// At the model's outputs, from the layer's own roundings alone.
  double weightNoise = 0;
  double activationNoise = 0;
  /// At the layer's result, with all that it inherits.
  double noiseSoFar = 0;
  /// The largest share of values that one of its roundings clips.
  double clipped = 0;
  /// The size of the layer's result in one run.
  int64_t elements = 0;
};

/// One rounding's error. `op` is gone once the attribution is returned.
struct SiteError : RoundingSite {
  bool roundsWeight = false;
  /// What this rounding alone adds to the model's outputs.
  double noise = 0;
  /// The share of its squared error that dynamic scales would leave.
  double dynamicShare = 1;
  /// Of a weight: the share that evening out its input channels would leave.
  double evenShare = 1;
  /// An activation's size in one run.
  int64_t elements = 0;
};

struct ObserverSummary {
  GroupExplanation group;
  bool isWeight = false;
  /// The layer of its first rounding.
  size_t layer = 0;
  std::vector<GroupMember> members;
  CodeTally tally;
};

struct Attribution {
  /// In the order of the graph.
  std::vector<LayerError> layers;
  std::vector<SiteError> sites;
  std::vector<ObserverSummary> observers;
  /// The runs that all tensors were examined on.
  int64_t surveyedRuns = 0;
  /// The runs on which each rounding was followed to the outputs, at least.
  int64_t probedRuns = 0;
  /// What is left at the outputs with every rounding undone.
  double unexplainedNoise = 0;
};

struct AttributionOptions {
  ExecutableOptions engine;
  /// The parts of the outputs whose noises add up to a rounding's. By default
  /// it is the mean of the outputs' noises.
  llvm::ArrayRef<OutputPart> parts;
  /// Does less work, and finds only the noise of each site. A large model's
  /// sites are traced in groups.
  bool isQuick = false;
};

/// `quantized` is a Q/DQ model with the inputs and outputs of `floatModel`. The
/// work is bounded, so only some of `samples`, which it was scored on, are
/// used.
mlir::FailureOr<Attribution> attributeError(mlir::ModuleOp floatModel,
                                            mlir::ModuleOp quantized,
                                            llvm::ArrayRef<Sample> samples,
                                            const AttributionOptions &options);

} // namespace qopt

#endif // QOPT_INSPECT_COMPARE_ATTRIBUTION_H
