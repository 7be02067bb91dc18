// The raises that could make a model more exact, with the noise that each is
// predicted to remove and what it costs.

#ifndef QOPT_REPAIR_LADDER_H
#define QOPT_REPAIR_LADDER_H

#include "Inspect/Compare/Attribution.h"
#include "Quantize/Recipe/Recipe.h"
#include "Repair/Plan.h"
#include "Repair/Selection.h"

namespace qopt {

/// Which layers may be put in float.
enum class FloatPolicy {
  /// No convolution or matmul.
  Never,
  /// Layers of which the recipe says nothing to the contrary.
  UnlessStated,
  /// Any layer, as long as one convolution or matmul stays in integers.
  AllButOne,
};

/// What the user's recipe and specs leave open for one layer.
struct Freedom {
  bool mayBeDynamic = false;
  bool mayBeWide = false;
  bool mayBeFloat = false;
  bool mayGiveFloats = false;
  /// Whether its result may be left for its readers to round.
  bool yieldsResult = false;
};

/// For each layer of `attribution`.
std::vector<Freedom> findFreedoms(const Attribution &attribution,
                                  mlir::ModuleOp floatModel,
                                  const Recipe &recipe, FloatPolicy policy);

class Ladder {
public:
  /// `attribution` is of the model that `base` gives.
  Ladder(const Attribution &attribution, llvm::ArrayRef<Freedom> freedoms,
         RepairPlan base);

  /// A cheap set that is predicted to gain `decibels`. If none does, one that
  /// comes within a decibel of the most.
  RaiseSet select(double decibels) const;
  const RaiseSet &getAll() const { return selector.getLargest(); }
  double predictGain(const RaiseSet &raises) const;
  /// The SQNR that the roundings' noises add up to.
  double predictSqnr() const { return toSqnr(selector.predictNoise({})); }
  /// In the time of an int8 multiply-add.
  double getCost(const RaiseSet &raises) const {
    return selector.getCost(raises);
  }

  /// Those of `raises` that take no layer above `cap`.
  static RaiseSet keepUpTo(RaiseSet raises, Rung cap);
  /// The base, with `raises` taken.
  RepairPlan apply(const RaiseSet &raises) const;

private:
  std::vector<LayerKey> layers;
  RepairPlan base;
  /// For each raise, the noise of the roundings that it works on.
  std::vector<double> blames;
  Selector selector;
};

} // namespace qopt

#endif // QOPT_REPAIR_LADDER_H
