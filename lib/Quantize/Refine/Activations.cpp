// The refinement that chooses each activation's range method.

#include "Base/Numerics/RangeSearch.h"
#include "IR/Analysis/Dataflow.h"
#include "Quantize/Refine/Refine.h"
#include "qopt/Transforms/Passes.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_CHOOSERANGESPASS
#include "qopt/Transforms/Passes.h.inc"

namespace {

/// The large values that clipping cuts matter more than their share of the
/// squared error, so it must divide that error by this much.
constexpr double minGain = 1.2;

/// An average cancels rounding errors, but not those of clipping.
bool isOnlyAveraged(ObserveOp op) {
  return llvm::all_of(op->getUsers(), [](Operation *user) {
    return getRole(user) == Role::Average;
  });
}

bool usesMse(ObserverOp observer) {
  auto spec = dyn_cast<PlainSpecAttr>(observer.getSpec());
  return spec && spec.getMethod() == Method::Mse;
}

void chooseRange(ObserverOp observer, ArrayRef<ObserveOp> members) {
  std::optional<Statistics> seen = readHistogram(observer);
  if (!usesMse(observer) || !seen || !observer.getMin())
    return;
  auto spec = cast<PlainSpecAttr>(observer.getSpec());
  Range full = seen->extremes.front();
  Range clipped = {observer.getMin()->front(), observer.getMax()->front()};
  Distribution distribution(seen->histogram->getBins(), full);
  Grid grid = spec.getRangeOptions().grid;
  if (!llvm::all_of(members, isOnlyAveraged) &&
      measureSquaredError(distribution, clipped, grid) * minGain <
          measureSquaredError(distribution, full, grid))
    return;
  observer.setSpecAttr(PlainSpecAttr::get(spec.getContext(), spec.getCodes(),
                                          spec.getScheme(), spec.getAxis(),
                                          Method::MinMax, FloatAttr()));
  observer.setMin(full.min);
  observer.setMax(full.max);
}

struct ChooseRangesPass : impl::ChooseRangesPassBase<ChooseRangesPass> {
  void runOnOperation() override {
    if (llvm::any_of(getOperation().getOps<ObserverOp>(), usesMse))
      warnWithoutStatistics(getOperation(), *this, Refinement::ChooseRanges);
    ObserverTable observers(getOperation());
    for (ObserverOp observer : getOperation().getOps<ObserverOp>())
      chooseRange(observer, observers.getMembers(observer));
  }
};

} // namespace
} // namespace qopt
