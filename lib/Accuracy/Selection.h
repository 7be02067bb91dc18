// Which layers to keep in float, if the noise of roundings adds up.

#ifndef QOPT_ACCURACY_SELECTION_H
#define QOPT_ACCURACY_SELECTION_H

#include "llvm/ADT/SmallVector.h"

#include <optional>
#include <set>
#include <vector>

namespace qopt {

/// One rounding, and the noise that it makes at the model's outputs.
struct NoiseSource {
  double noise = 0;
  /// The rounding goes away once all of these layers are in float.
  llvm::SmallVector<size_t, 2> owners;
};

using LayerSet = std::set<size_t>;

class Selector {
public:
  /// `costs` has the positive price of each layer in float. The layer
  /// `reserved` is never chosen.
  Selector(std::vector<NoiseSource> sources, std::vector<double> costs,
           std::optional<size_t> reserved);

  double predictNoise(const LayerSet &floats) const;
  double getCost(const LayerSet &floats) const;

  /// The set that leaves the least noise.
  const LayerSet &getLargest() const { return largest; }

  /// A cheap set that leaves at most `allowedNoise`, or else the largest.
  LayerSet select(double allowedNoise) const;

private:
  struct Move;
  Move weigh(const NoiseSource &source, std::vector<char> &isFloat) const;
  LayerSet prune(LayerSet floats, double allowedNoise) const;

  std::vector<NoiseSource> sources;
  std::vector<double> costs;
  /// For each layer, the sources that it owns.
  std::vector<llvm::SmallVector<size_t, 4>> owned;
  LayerSet largest;
};

} // namespace qopt

#endif // QOPT_ACCURACY_SELECTION_H
