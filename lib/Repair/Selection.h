// Which steps up the ladder to take, if the noise of roundings adds up.

#ifndef QOPT_REPAIR_SELECTION_H
#define QOPT_REPAIR_SELECTION_H

#include "llvm/ADT/SmallVector.h"

#include <set>
#include <vector>

namespace qopt {

/// A part of the noise at the model's outputs.
struct NoiseSource {
  double noise = 0;
  /// It goes away once all of these steps are taken, and never if there are
  /// none.
  llvm::SmallVector<size_t, 2> cure;
};

using StepSet = std::set<size_t>;

class Selector {
public:
  /// `costs` has the positive price of each step.
  Selector(std::vector<NoiseSource> sources, std::vector<double> costs);

  double predictNoise(const StepSet &steps) const;
  double getCost(const StepSet &steps) const;

  /// The set that leaves the least noise.
  const StepSet &getLargest() const { return largest; }

  /// A cheap set that leaves at most `allowedNoise`, or else the largest.
  StepSet select(double allowedNoise) const;

private:
  struct Move;
  Move weigh(const NoiseSource &source, std::vector<char> &isTaken) const;
  StepSet prune(StepSet steps, double allowedNoise) const;

  std::vector<NoiseSource> sources;
  std::vector<double> costs;
  /// For each step, the sources that it helps to cure.
  std::vector<llvm::SmallVector<size_t, 4>> helped;
  StepSet largest;
};

} // namespace qopt

#endif // QOPT_REPAIR_SELECTION_H
