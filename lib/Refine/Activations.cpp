// The refinements that change only how activations are observed.

#include "Analysis/Dataflow.h"
#include "Dialect/Annotations.h"
#include "Dialect/Types.h"
#include "Numerics/RangeSearch.h"
#include "Refine/Refine.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_CHOOSERANGESPASS
#define GEN_PASS_DEF_UNROUNDSCORESPASS
#include "qopt/Transforms/Passes.h.inc"

namespace {

/// A linear layer, or a convolution that gives one pixel and so acts as one.
bool givesScores(Operation *op) {
  if (auto matmul = dyn_cast_if_present<MatMulOp>(op)) {
    auto weight = matmul.getWeight().getDefiningOp<ObserveOp>();
    return weight && weight.getInput().getDefiningOp<ConstantOp>();
  }
  return isa_and_nonnull<ConvOp>(op) &&
         llvm::all_of(getShape(op->getResult(0)).drop_front().drop_back(),
                      [](int64_t size) { return size == 1; });
}

/// The observe ops and reshapes between a layer that gives scores and `output`.
SmallVector<Operation *> findPathFromScores(Value output) {
  SmallVector<Operation *> path;
  Operation *op = output.getDefiningOp();
  while (isa_and_nonnull<ObserveOp, ReshapeOp, TransposeOp>(op) &&
         op->hasOneUse()) {
    path.push_back(op);
    op = op->getOperand(0).getDefiningOp();
  }
  return givesScores(op) ? path : SmallVector<Operation *>();
}

void unroundScores(Value output, const ObserverTable &observers) {
  SmallVector<Operation *> path = findPathFromScores(output);
  if (path.empty() || !isa<ObserveOp>(path.back()))
    return;
  ObserverOp observer = observers.lookUp(cast<ObserveOp>(path.back()));
  ArrayRef<ObserveOp> members = observers.getMembers(observer);
  if (!isa<PlainSpecAttr>(observer.getSpec()) || observers.isSource(observer) ||
      !llvm::all_of(members,
                    [&](ObserveOp op) { return is_contained(path, op); }))
    return;
  for (Operation *op : path)
    if (!isa<ObserveOp>(op))
      keepInFloat(op, "it moves the model's scores, which are not rounded");
  for (ObserveOp op : members) {
    op.replaceAllUsesWith(op.getInput());
    op.erase();
  }
  observer.erase();
}

struct UnroundScoresPass : impl::UnroundScoresPassBase<UnroundScoresPass> {
  void runOnOperation() override {
    ObserverTable observers(getOperation());
    for (auto function : getOperation().getOps<func::FuncOp>())
      for (auto exit : function.getOps<func::ReturnOp>())
        for (OpOperand &output : exit->getOpOperands())
          unroundScores(output.get(), observers);
  }
};

/// The large values that clipping cuts matter more than their share of the
/// squared error, so it must divide that error by this much.
constexpr double minGain = 1.2;

/// An average cancels rounding errors, but not those of clipping.
bool isOnlyAveraged(ObserveOp op) {
  return llvm::all_of(op->getUsers(), [](Operation *user) {
    return getRole(user) == Role::Average;
  });
}

void chooseRange(ObserverOp observer, ArrayRef<ObserveOp> members) {
  auto spec = dyn_cast<PlainSpecAttr>(observer.getSpec());
  std::optional<Statistics> seen = readHistogram(observer);
  if (!spec || spec.getMethod() != Method::Mse || !seen || !observer.getMin())
    return;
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
    ObserverTable observers(getOperation());
    for (ObserverOp observer : getOperation().getOps<ObserverOp>())
      chooseRange(observer, observers.getMembers(observer));
  }
};

} // namespace
} // namespace qopt
