#include "Quantize/Annotate/Annotate.h"

#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "Quantize/Annotate/Annotator.h"
#include "qopt/Analysis/FusionPatterns.h"

using namespace mlir;

namespace qopt {

#define GEN_PASS_DEF_ANNOTATEPASS
#include "qopt/Transforms/Passes.h.inc"

FailureOr<Recipe> loadRecipe(const AnnotatePassOptions &options,
                             ModuleOp module) {
  FailureOr<Recipe> recipe =
      options.recipe.empty() ? Recipe()
                             : readRecipe(options.recipe, module.getContext());
  if (failed(recipe))
    return failure();
  if (options.dynamic)
    recipe->activations.dynamic = true;
  if (options.reduceRange)
    recipe->reducesRange = true;
  if (options.effort == "high")
    recipe->raiseEffort();
  else if (!options.effort.empty() && options.effort != "normal")
    return emitError(module.getLoc(), "there is no effort '")
           << options.effort << "'";
  if (options.method.empty())
    return recipe;
  recipe->activations.method = symbolizeMethod(options.method);
  if (!recipe->activations.method)
    return emitError(module.getLoc(), "there is no method '")
           << options.method << "'";
  return recipe;
}

/// The default refinements pass written specs by. Those that are asked for do
/// not, so they run alone.
static void chooseRefinements(ModuleOp module, const Recipe &recipe) {
  SmallVector<Operation *> written;
  module.walk([&](Operation *op) {
    if (hasWrittenSpec(op))
      written.push_back(op);
  });
  bool isFirst = usesFirstDefaults(module);
  bool onlyAsked =
      !written.empty() && (isFirst || llvm::is_contained(recipe.refine, true));
  recipe.chooseRefinements(onlyAsked, isFirst).record(module);
  if (!onlyAsked && module->hasAttr(attr::refine))
    for (Operation *op : written)
      op->setAttr(attr::pinned, UnitAttr::get(module.getContext()));
}

LogicalResult annotate(ModuleOp module, const Recipe &recipe) {
  if (module->hasAttr(attr::target) || !module.getOps<ObserverOp>().empty())
    return emitError(module.getLoc(), "cannot annotate a model that is "
                                      "already observed or fused");
  if (recipe.usesBlocks())
    return emitError(module.getLoc(),
                     "block-wise weights and a rounded cache have no "
                     "observers; use 'qopt quantize' or --qopt-quantize");
  for (const RecipePattern &pattern : recipe.patterns)
    if (failed(addFusionPattern(module, pattern.name, pattern.elements)))
      return failure();
  FailureOr<PatternTable> table = getPatternTable(module);
  if (failed(table))
    return failure();
  recipe.warnOfIdleRules(module);
  if (containsOp<DequantizeOp>(module))
    emitWarning(UnknownLoc::get(module.getContext()),
                "the model is already quantized; ops that read codes keep "
                "their scales");

  chooseRefinements(module, recipe);

  DenseSet<StringRef> usedPatterns;
  for (auto function : module.getOps<func::FuncOp>())
    if (!function.isExternal() &&
        failed(annotateFunction(function, recipe, *table, usedPatterns)))
      return failure();
  for (const RecipePattern &pattern : recipe.patterns)
    if (!usedPatterns.contains(pattern.name))
      emitWarning(pattern.location, "the pattern '")
          << pattern.name << "' fuses nothing that the others do not";
  recordNamesAndVersion(module);
  return success();
}

namespace {

struct AnnotatePass : impl::AnnotatePassBase<AnnotatePass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Recipe> loaded = loadRecipe(
        {recipe, method, dynamic, effort, reduceRange}, getOperation());
    if (failed(loaded) || failed(annotate(getOperation(), *loaded)))
      signalPassFailure();
  }
};

} // namespace
} // namespace qopt
