// A branch that no sample took, or a loop that made no trip, has no ranges.

#include "IR/Analysis/Precision.h"
#include "IR/Dialect/Annotations.h"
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
                         const StatisticsTable &table) {
  SymbolTable symbols(module);
  SetVector<Operation *> untaken;
  for (auto [op, observer, key, isConstant] : observations) {
    if (!getOwner(*op->getBlock()) || isConstant ||
        !isa<PlainSpecAttr>(observer.getSpec()) ||
        !table.at(key).statistics.extremes.empty())
      continue;
    untaken.insert(op->getParentOp());
    auto uses = llvm::to_vector(llvm::make_pointer_range(op->getUses()));
    op.replaceAllUsesWith(op.getInput());
    op.erase();
    for (OpOperand *use : uses)
      observeDynamically(*use, observer, symbols);
  }
  for (Operation *op : untaken)
    emitWarning(op->getLoc(), "no calibration sample ran ")
        << (isa<IfOp>(op) ? "one branch of " : "the body of ") << describe(op)
        << ", so its layers get dynamic scales; add such samples to give them "
           "static ones";
  return !untaken.empty();
}

} // namespace qopt
