// Which raises to take, if the noise of roundings adds up.

#ifndef QOPT_REPAIR_SELECTION_H
#define QOPT_REPAIR_SELECTION_H

#include "llvm/ADT/SmallVector.h"

#include <set>
#include <vector>

namespace qopt {

/// A part of the noise at the model's outputs.
struct NoiseSource {
  double noise = 0;
  /// The raises that together remove the noise; empty if none can.
  llvm::SmallVector<size_t, 2> cure;
};

using RaiseSet = std::set<size_t>;

class Selector {
public:
  /// `costs` has the positive price of each raise.
  Selector(std::vector<NoiseSource> sources, std::vector<double> costs);

  double predictNoise(const RaiseSet &raises) const;
  double getCost(const RaiseSet &raises) const;

  /// The set that leaves the least noise.
  const RaiseSet &getLargest() const { return largest; }

  /// A cheap set that leaves at most `allowedNoise`, or else the largest.
  RaiseSet select(double allowedNoise) const;

private:
  struct Move;
  Move weigh(const NoiseSource &source, std::vector<char> &isTaken) const;
  RaiseSet prune(RaiseSet raises, double allowedNoise) const;

  std::vector<NoiseSource> sources;
  std::vector<double> costs;
  /// For each raise, the sources that it helps to cure.
  std::vector<llvm::SmallVector<size_t, 4>> helped;
  RaiseSet largest;
};

} // namespace qopt

#endif // QOPT_REPAIR_SELECTION_H
