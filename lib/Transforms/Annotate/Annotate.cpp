#include "Analysis/Dataflow.h"
#include "Dialect/Annotations.h"
#include "Transforms/Annotate/Annotator.h"
#include "qopt/Analysis/FusionPatterns.h"
#include "qopt/Transforms/Passes.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_ANNOTATEPASS
#include "qopt/Transforms/Passes.h.inc"

namespace {

struct AnnotatePass : impl::AnnotatePassBase<AnnotatePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(annotate(getOperation())))
      signalPassFailure();
  }

  FailureOr<Recipe> loadRecipe(Location location) {
    FailureOr<Recipe> loaded =
        recipe.empty() ? Recipe() : readRecipe(recipe, &getContext());
    if (succeeded(loaded) && dynamic)
      loaded->activations.dynamic = true;
    if (!effort.empty() && effort != "normal" && effort != "high")
      return emitError(location, "there is no effort '") << effort << "'";
    if (succeeded(loaded) && effort == "high")
      loaded->raiseEffort();
    if (failed(loaded) || method.empty())
      return loaded;
    loaded->activations.method = symbolizeMethod(method);
    if (!loaded->activations.method)
      return emitError(location, "there is no method '") << method << "'";
    return loaded;
  }

  LogicalResult annotate(ModuleOp module) {
    if (module->hasAttr(attr::target) || !module.getOps<ObserverOp>().empty())
      return emitError(module.getLoc(), "cannot annotate a model that is "
                                        "already observed or fused");
    FailureOr<Recipe> loaded = loadRecipe(module.getLoc());
    if (failed(loaded))
      return failure();
    for (const RecipePattern &pattern : loaded->patterns)
      if (failed(addFusionPattern(module, pattern.name, pattern.steps)))
        return failure();
    FailureOr<PatternTable> table = getPatternTable(module);
    if (failed(table))
      return failure();
    loaded->warnOfIdleRules(module);
    if (containsOp<DequantizeOp>(module))
      emitWarning(UnknownLoc::get(&getContext()),
                  "the model is already quantized; ops that read codes keep "
                  "their scales");

    bool hasSpecs = false;
    module.walk([&](Operation *op) { hasSpecs |= hasWrittenSpec(op); });
    loaded->chooseRefinements(hasSpecs).record(module);

    DenseSet<StringRef> usedPatterns;
    for (auto function : module.getOps<func::FuncOp>())
      if (!function.isExternal() &&
          failed(annotateFunction(function, *loaded, *table, usedPatterns)))
        return failure();
    for (const RecipePattern &pattern : loaded->patterns)
      if (!usedPatterns.contains(pattern.name))
        emitWarning(pattern.location, "the pattern '")
            << pattern.name << "' fuses nothing that the others do not";
    recordNamesAndVersion(module);
    return success();
  }
};

} // namespace
} // namespace qopt
