#include "Quantize/Annotate/Annotate.h"

#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Diagnostics.h"
#include "IR/Dialect/Entry.h"
#include "Quantize/Annotate/Annotator.h"
#include "Quantize/Annotate/IntegerOnly.h"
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
  if (options.integerOnly)
    recipe->isIntegerOnly = true;
  if (recipe->isIntegerOnly == true &&
      failed(report(module.getContext(), restrictToIntegers(*recipe))))
    return failure();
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

static void warnOfIdlePatterns(ModuleOp module, const PatternTable &table,
                               const Recipe &recipe, const PatternLog &log) {
  for (const FusionPattern &pattern : table) {
    if (pattern.isBuiltIn || log.used.contains(pattern.name))
      continue;
    auto written =
        llvm::find_if(recipe.patterns, [&](const RecipePattern &each) {
          return each.name == pattern.name;
        });
    std::string reason = log.misses.lookup(pattern.name).reason;
    if (reason.empty())
      reason = "no '" + llvm::join(pattern.elements[0].kinds, "|") +
               "' is free to start it";
    emitWarning(written == recipe.patterns.end() ? module.getLoc()
                                                 : written->location,
                "the pattern '")
        << pattern.name << "' fuses nothing that the others do not: " << reason;
  }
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
    if (failed((pattern.fuses == false ? addSkipPattern : addFusionPattern)(
            module, pattern.name, pattern.elements)))
      return failure();
  FailureOr<PatternTable> table = getPatternTable(module);
  if (failed(table))
    return failure();
  recipe.warnOfIdleRules(module);
  SmallVector<func::FuncOp> functions = getModelFunctions(module);
  if (llvm::any_of(functions, containsOp<DequantizeOp>))
    emitWarning(UnknownLoc::get(module.getContext()),
                "the model is already quantized; ops that read codes keep "
                "their scales");

  chooseRefinements(module, recipe);

  PatternLog log;
  bool isIntegerOnly = recipe.isIntegerOnly == true;
  for (func::FuncOp function : functions) {
    if (isIntegerOnly)
      limitMasks(function);
    if (failed(annotateFunction(function, recipe, *table, log)) ||
        (isIntegerOnly && failed(roundFloatValues(function, recipe))))
      return failure();
  }
  if (isIntegerOnly)
    module->setAttr(attr::integerOnly, UnitAttr::get(module.getContext()));
  warnOfIdlePatterns(module, *table, recipe, log);
  recordNamesAndVersion(module);
  return success();
}

namespace {

struct AnnotatePass : impl::AnnotatePassBase<AnnotatePass> {
  using Base::Base;

  void runOnOperation() override {
    FailureOr<Recipe> loaded =
        loadRecipe({recipe, method, dynamic, effort, reduceRange, integerOnly},
                   getOperation());
    if (failed(loaded) || failed(annotate(getOperation(), *loaded)))
      signalPassFailure();
  }
};

} // namespace
} // namespace qopt
