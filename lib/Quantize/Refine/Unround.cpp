// Rounding after the last layer saves no time, since the outputs are floats.

#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Blocks.h"
#include "IR/Dialect/Types.h"
#include "Quantize/Refine/Refine.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace qopt {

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
  if (!isa<PlainSpecAttr>(observer.getSpec()) || observers.isPinned(observer) ||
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

/// Whether annotation chose the observer's codes, and not the user.
bool hasDefaultCodes(ObserveOp op, ObserverOp observer) {
  if (auto plain = dyn_cast<PlainSpecAttr>(observer.getSpec()))
    return plain.getMethod() == Method::Mse &&
           plain.getCodes() == CodesAttr::get(op.getContext(), CodeType::U8);
  auto fixed = dyn_cast<FixedSpecAttr>(observer.getSpec());
  return fixed &&
         llvm::is_contained({1.0F / 256, 1.0F / 128}, fixed.getQParams().scale);
}

/// Whether most channels would keep under a sixteenth of the codes, or some
/// would keep next to none.
bool hasUnevenChannels(ObserveOp op) {
  std::optional<SeenChannels> seen = SeenChannels::read(op);
  if (!seen || seen->count < 8)
    return false;
  float lowest = 0, highest = 0;
  std::vector<float> widths;
  for (auto [min, max] : llvm::zip_equal(seen->min, seen->max)) {
    lowest = std::min(lowest, min);
    highest = std::max(highest, max);
    if (min != 0 && max > min)
      widths.push_back(max - min);
  }
  llvm::sort(widths);
  float whole = highest - lowest;
  return !widths.empty() && (16 * widths[widths.size() / 2] < whole ||
                             64 * widths.front() < whole);
}

/// Whether `op` is more than a residual add or a ReLU, which other runtimes too
/// fuse into a layer that gives codes.
bool isArithmetic(Operation *op) {
  return getRole(op) == Role::Elementwise &&
         !llvm::is_contained<StringRef>({"add", "relu", "clamp"}, getKind(op));
}

/// The ops that come after a layer and lead to no other.
class Ending {
public:
  Ending(func::FuncOp function, const ObserverTable &observers)
      : observers(observers), constants(function) {
    DenseSet<Operation *> beforeLayers, afterLayers;
    auto isLayer = [](Operation *op) {
      return getRole(op) == Role::Contraction ||
             isa<ControlFlowOpInterface>(op);
    };
    for (Operation &op : llvm::reverse(function.front()))
      if (isLayer(&op) || llvm::any_of(op.getUsers(), [&](Operation *user) {
            return beforeLayers.contains(user);
          }))
        beforeLayers.insert(&op);
    for (Operation &op : function.front().without_terminator()) {
      if (isLayer(&op) || afterLayers.contains(&op))
        afterLayers.insert_range(op.getUsers());
      if (afterLayers.contains(&op) && !beforeLayers.contains(&op))
        ops.insert(&op);
    }
  }

  void unround() {
    // What needs floats has its reason before it and its effects after it.
    DenseSet<Operation *> precise;
    for (Operation *op : llvm::reverse(ops)) {
      auto observe = dyn_cast<ObserveOp>(op);
      if (isArithmetic(op) || (observe && hasUnevenChannels(observe)) ||
          llvm::any_of(op->getUsers(),
                       [&](Operation *user) { return precise.contains(user); }))
        precise.insert(op);
    }
    SmallVector<ObserveOp> removed;
    for (Operation *op : ops) {
      if (!precise.contains(op))
        continue;
      precise.insert_range(op->getUsers());
      auto observe = dyn_cast<ObserveOp>(op);
      if (observe && hasDefaultCodes(observe, observers.lookUp(observe)) &&
          !observers.isPinned(observers.lookUp(observe)))
        removed.push_back(observe);
      else if (standsAlone(op))
        keepInFloat(op, "it follows the last layer, and leads only to a float "
                        "output");
    }
    for (ObserveOp op : removed) {
      op.replaceAllUsesWith(op.getInput());
      op.erase();
    }
  }

private:
  /// Whether `op` was to read codes, and is not in the epilogue of a layer.
  bool standsAlone(Operation *op) const {
    return getRole(op) && !op->hasAttr(attr::floatReason) && !getBlocks(op) &&
           isFloatTensor(op->getResult(0)) &&
           llvm::all_of(getDataOperands(op), [&](OpOperand *operand) {
             Operation *producer = operand->get().getDefiningOp();
             return constants.contains(operand->get()) || !producer ||
                    isa<ObserveOp>(producer) ||
                    producer->hasAttr(attr::floatReason);
           });
  }

  const ObserverTable &observers;
  ConstantValues constants;
  /// In the order of the graph.
  llvm::SetVector<Operation *> ops;
};

struct UnroundScoresPass : impl::UnroundScoresPassBase<UnroundScoresPass> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    for (auto function : module.getOps<func::FuncOp>()) {
      ObserverTable before(module);
      for (auto exit : function.getOps<func::ReturnOp>())
        for (OpOperand &output : exit->getOpOperands())
          unroundScores(output.get(), before);
      if (function.isExternal() || usesFirstDefaults(module))
        continue;
      ObserverTable observers(module);
      Ending(function, observers).unround();
    }
  }
};

} // namespace
} // namespace qopt
