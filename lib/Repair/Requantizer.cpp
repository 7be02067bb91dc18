#include "Repair/Requantizer.h"

#include "IR/Dialect/Annotations.h"
#include "IR/Rewrite/RunPasses.h"
#include "Import/Prepare/Prepare.h"
#include "Quantize/Annotate/Annotate.h"
#include "Quantize/Refine/Refine.h"

#include <thread>

using namespace mlir;

namespace qopt {

Silence::Silence(MLIRContext *context, bool hidesErrors)
    : ScopedDiagnosticHandler(context, [hidesErrors,
                                        owner = std::this_thread::get_id()](
                                           Diagnostic &diagnostic) {
        bool isError = diagnostic.getSeverity() == DiagnosticSeverity::Error;
        return success((hidesErrors || !isError) &&
                       std::this_thread::get_id() == owner);
      }) {}

static LogicalResult runPass(ModuleOp module, std::unique_ptr<Pass> pass) {
  PassManager passes(module.getContext());
  passes.addPass(std::move(pass));
  return runPasses(passes, module);
}

LogicalResult convert(ModuleOp module) {
  return runPass(module, createConvertPass());
}

static Module copyWithoutObservers(ModuleOp module) {
  Module copy = module.clone();
  copy->walk([](Operation *op) {
    if (!isa<ObserveOp, ObserverOp>(op))
      return;
    op->replaceAllUsesWith(op->getOperands());
    op->erase();
  });
  dropRefineAttributes(*copy);
  return copy;
}

Requantizer::Requantizer(ModuleOp model, Recipe recipe,
                         const CalibratePassOptions &options,
                         CalibrationSession &session)
    : floatModel(model.clone()), recipe(std::move(recipe)), options(options),
      session(session) {
  // A plan finds its layers by name.
  nameAnonymousOps(*floatModel);
}

LogicalResult Requantizer::calibrate(ModuleOp module, const RepairPlan &plan,
                                     Module *rescaled, RangeAudit *audit) {
  Recipe extended = recipe;
  llvm::append_range(extended.rules, makeRules(plan));
  if (failed(annotate(module, extended)) ||
      failed(runPass(module, createInsertObserversPass())) ||
      failed(qopt::calibrate(module, options, session)))
    return failure();
  if (audit)
    audit->examine(module, *session.statistics);

  Refinements chosen =
      options.refine ? *Refinements::read(module) : Refinements();
  if (options.refine)
    allowMissingStatistics(module);
  for (bool fitsWeights : {false, true}) {
    if (fitsWeights && rescaled)
      *rescaled = copyWithoutObservers(module);
    PassManager passes(getContext());
    addRefinementPasses(passes, chosen, fitsWeights);
    if (failed(runPasses(passes, module)))
      return failure();
  }
  if (options.refine)
    dropRefineAttributes(module);
  return success();
}

Module Requantizer::calibrateCopy(const RepairPlan &plan, Module *rescaled) {
  Silence silence(getContext());
  Module copy = floatModel->clone();
  return succeeded(calibrate(*copy, plan, rescaled)) ? std::move(copy)
                                                     : nullptr;
}

Module Requantizer::quantizeCopy(const RepairPlan &plan, Module *rescaled) {
  Module copy = calibrateCopy(plan, rescaled);
  Silence silence(getContext());
  return copy && succeeded(convert(*copy)) ? std::move(copy) : nullptr;
}

std::vector<Rule> Requantizer::makeRules(const RepairPlan &plan) const {
  std::vector<Rule> rules;
  RepairPlan left = plan;
  getFloatModel().walk([&](QuantizableOpInterface op) {
    auto entry = left.extract({getSourceName(op).str(), getKind(op).str()});
    if (!entry)
      return;
    const Change &change = entry.mapped();
    Rule &rule = rules.emplace_back(op.getLoc());
    rule.name = getSourceName(op);
    rule.kind = getKind(op);
    if (change.rung != Rung::Static)
      rule.settings.precision = change.rung;
    if (change.hasFloatResult)
      rule.settings.floatResult = true;
    rule.settings.reason = StringAttr::get(getContext(), change.reason);
  });
  return rules;
}

} // namespace qopt
