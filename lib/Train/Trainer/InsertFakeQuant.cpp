#include "IR/Analysis/Dataflow.h"
#include "IR/Rewrite/FakeQuant.h"
#include "qopt/Transforms/Passes.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_INSERTFAKEQUANTPASS
#include "qopt/Transforms/Passes.h.inc"

namespace {

/// Whether the op reads what its own observer has rounded, and which was only
/// moved since.
bool isRoundedAlready(ObserveOp op) {
  SmallVector<Value> pending = {op.getInput()};
  DenseSet<Operation *> seen;
  while (!pending.empty()) {
    Operation *producer = pending.pop_back_val().getDefiningOp();
    if (isa_and_nonnull<ObserveOp, FakeQuantOp>(producer)) {
      if (producer->getAttr(op.getObserverAttrName()) != op.getObserverAttr())
        return false;
    } else if (getRole(producer) != Role::Movement) {
      return false;
    } else if (seen.insert(producer).second) {
      for (OpOperand *operand : getDataOperands(producer))
        pending.push_back(operand->get());
    }
  }
  return true;
}

/// Following the extremes of an activation spends its few codes on outliers.
/// A model's input is left out, since it would need a gradient of its own.
bool isBestLearned(Value value, ObserverOp observer) {
  if (isConstant(value))
    return hasSearchedRange(observer);
  return value.getDefiningOp() && observer.getMin() &&
         cast<PlainSpecAttr>(observer.getSpec()).getMethod() !=
             Method::MovingAverage;
}

struct InsertFakeQuantPass
    : impl::InsertFakeQuantPassBase<InsertFakeQuantPass> {
  using Base::Base;

  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    getOperation().walk([&](ObserveOp op) {
      auto observer = symbols.lookup<ObserverOp>(op.getObserver());
      if (!canSimulate(observer) || isRoundedAlready(op))
        return;
      bool learns = isa<PlainSpecAttr>(observer.getSpec()) &&
                    (learnable || isBestLearned(op.getInput(), observer));
      IRRewriter(op).replaceOpWithNewOp<FakeQuantOp>(
          op, op.getInput(), op.getObserver(), learns,
          /*scaled_gradient=*/learns, op.getWhyAttr());
    });
  }
};

} // namespace
} // namespace qopt
