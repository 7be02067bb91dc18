// A branch that no sample took, a loop that made no trip, and what follows an
// op that cannot be run have no ranges.

#include "IR/Analysis/Precision.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Entry.h"
#include "IR/Dialect/Graphs.h"
#include "Quantize/Calibrate/Statistics.h"

using namespace mlir;

namespace qopt {

static constexpr StringLiteral reason = "calibration never ran it";

/// Gives `use` an observer with dynamic scales, if it is a factor that can have
/// them.
static void observeDynamically(OpOperand &use, ObserverOp old,
                               SymbolTable &symbols) {
  Operation *reader = use.getOwner();
  if (getRole(reader) != Role::Contraction ||
      !llvm::is_contained(getDataOperands(reader), &use))
    return;
  OpBuilder builder(reader);
  DynamicSpecAttr spec;
  if (Shape axes = getScaleAxes(use); !axes.empty()) {
    ScopedDiagnosticHandler silence(reader->getContext(), [](Diagnostic &) {});
    spec = DynamicSpecAttr::getChecked(
        [&] { return reader->emitError(); }, reader->getContext(),
        getSpecCodes(old.getSpec()), ArrayRef(axes));
  }
  if (!spec)
    return keepInFloat(reader, reason);
  auto observer = cast<ObserverOp>(old->clone());
  observer.setSpecAttr(spec);
  auto name =
      FlatSymbolRefAttr::get(symbols.insert(observer, old->getIterator()));
  use.set(ObserveOp::create(builder, reader->getLoc(), use.get(), name,
                            /*why=*/nullptr));
  reader->setAttr(attr::dynamicReason, builder.getStringAttr(reason));
}

bool replaceUnseenRanges(ModuleOp module, ArrayRef<Observation> observations,
                         const StatisticsTable &table,
                         const std::optional<Blockage> &blockage) {
  SymbolTable symbols(module);
  SetVector<Operation *> untaken;
  Operation *entry = lookUpEntry(module);
  bool isBlocked = false;
  for (auto [op, observer, key, isConstant] : observations) {
    bool follows = blockage && blockage->keys.contains(key);
    if ((op->getParentOp() == entry && !follows) || !entry || isConstant ||
        !isa<PlainSpecAttr>(observer.getSpec()) ||
        !table.at(key).statistics.extremes.empty())
      continue;
    isBlocked |= follows;
    if (!follows)
      untaken.insert(op->getParentOp());
    auto uses = llvm::to_vector(llvm::make_pointer_range(op->getUses()));
    op.replaceAllUsesWith(op.getInput());
    op.erase();
    for (OpOperand *use : uses)
      observeDynamically(*use, observer, symbols);
  }
  for (Operation *op : untaken)
    emitWarning(op->getLoc(), "no calibration sample ran ")
        << (op->getNumRegions() > 1 ? "one branch of " : "the body of ")
        << describe(op)
        << ", so its layers get dynamic scales; add such samples to give them "
           "static ones";
  if (isBlocked)
    emitWarning(module.getLoc(), "calibration cannot run ")
        << blockage->op
        << ", so the layers after it get dynamic scales; give it an evaluator "
           "to give them static ones";
  return isBlocked || !untaken.empty();
}

} // namespace qopt
