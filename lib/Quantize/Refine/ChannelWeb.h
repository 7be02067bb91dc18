// Sets of values whose channels can be rescaled with no change to the model's
// results.

#ifndef QOPT_QUANTIZE_REFINE_CHANNELWEB_H
#define QOPT_QUANTIZE_REFINE_CHANNELWEB_H

#include "Quantize/Refine/Layer.h"

namespace qopt {

/// Values that are joined by ops which commute with a positive gain on each
/// channel, such as ReLU, pooling and residual adds. Multiplying all that
/// enters the web, and dividing the weights that read it, changes nothing else.
struct ChannelWeb {
  /// Whether all that enters and all that leaves can take up a gain.
  bool isClosed = true;
  /// The bounds of its clamps, which a gain must not take a channel beyond.
  std::optional<Range> limits;
  llvm::SmallVector<ObserveOp> observations;
  /// The layers that give its values, and those that read them.
  llvm::SmallVector<WeightedLayer *> producers, readers;
  /// Constants that are added to it, or that scale what enters it.
  llvm::SmallVector<mlir::OpOperand *> constants;
};

/// The web that holds the result of `start`.
ChannelWeb findChannelWeb(ObserveOp start, WeightedLayers &layers);

} // namespace qopt

#endif // QOPT_QUANTIZE_REFINE_CHANNELWEB_H
