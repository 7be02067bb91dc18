#include "Quantize.h"

#include "Base/Support/Error.h"
#include "Base/Support/OutputFile.h"
#include "IR/Rewrite/RunPasses.h"
#include "Inspect/Explain/Explain.h"
#include "Ranks.h"
#include "Repair/Summary.h"
#include "qopt/Pipelines/ModelFile.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace qopt::driver {

static std::optional<Budget> getBudget(const Arguments &arguments) {
  EvaluationOptions evaluation{arguments.data,
                               arguments.photos,
                               arguments.labels,
                               {.threads = arguments.threads}};
  if (arguments.minSqnr)
    return Budget{Budget::Kind::MinSqnr, *arguments.minSqnr, evaluation};
  if (arguments.maxDrop)
    return Budget{Budget::Kind::MaxDrop, *arguments.maxDrop, evaluation};
  return std::nullopt;
}

RepairOptions getRepairOptions(const Arguments &arguments) {
  const PhotoOptions &photos = arguments.photos;
  return {.annotate = {.recipe = arguments.recipe,
                       .method = arguments.method,
                       .dynamic = arguments.dynamic,
                       .effort = arguments.effort,
                       .reduceRange = arguments.reducesRange,
                       .integerOnly = arguments.isIntegerOnly},
          .calibrate = {.data = arguments.data,
                        .preset = photos.preset,
                        .resize = photos.resize,
                        .crop = photos.crop,
                        .mean = llvm::to_vector(photos.mean),
                        .deviation = llvm::to_vector(photos.deviation),
                        .statistics = llvm::to_vector(arguments.statistics),
                        .saveStatistics = arguments.saveStatistics,
                        .threads = arguments.threads},
          .repairs = !arguments.onlyMeasures,
          .allowsFloat = !arguments.strict,
          .budget = getBudget(arguments),
          .weights = arguments.weights,
          .carry = arguments.carry};
}

FailureOr<Outcome> quantize(ModuleOp module, const RepairOptions &options,
                            Communicator &ranks) {
  PassManager passes(module.getContext());
  passes.addPass(createPreparePass());
  if (failed(qopt::runPasses(passes, module)))
    return failure();
  return quantizeAndRepair(module, options, ranks);
}

/// Empty if the recipe is not to be saved.
static llvm::Expected<std::string>
chooseRecipePath(const Arguments &arguments) {
  SmallString<128> path(arguments.saveRecipe);
  if (path.empty() && getBudget(arguments)) {
    if (arguments.output == "-")
      return makeError("with '-o -', a budget needs --save-recipe");
    path = arguments.output;
    llvm::sys::path::replace_extension(path, "recipe.yaml");
    if (llvm::sys::fs::equivalent(path, arguments.recipe))
      return makeError("the chosen recipe would replace '{0}'; say where it "
                       "goes with --save-recipe",
                       arguments.recipe);
  }
  if (llvm::Error error = checkDistinct({arguments.output, path}))
    return error;
  return path.str().str();
}

static llvm::Error saveRecipe(StringRef path, const Outcome &outcome,
                              const AnnotatePassOptions &options) {
  return writeFile(path, [&](raw_ostream &stream) {
    llvm::Expected<std::string> text = writeRecipe(outcome, options);
    if (text)
      stream << *text;
    return text.takeError();
  });
}

static bool checkStrict(const Explanation &explanation, Console &console) {
  bool passes = true;
  for (const OpExplanation &op : explanation.ops)
    if (op.role == Role::Contraction && !op.isInteger && !op.isRequested)
      passes =
          console.check(makeError("--strict: {0} '{1}' is left in float: {2}",
                                  op.kind, op.name, op.floatReason));
  return passes;
}

static bool quantizeOnRank(const Arguments &arguments, Console &console,
                           Communicator &ranks) {
  OwningOpRef<ModuleOp> module = console.load(arguments);
  if (!module)
    return false;
  RepairOptions options = getRepairOptions(arguments);
  if (options.budget && ranks.getSize() > 1)
    return console.check(makeError("a budget is searched for on one machine; "
                                   "run it without mpirun"));
  std::string recipePath;
  if (!console.check(chooseRecipePath(arguments).moveInto(recipePath)))
    return false;
  std::string pendingRecipe = recipePath;
  PendingFile statistics, recipe;
  if (ranks.isRoot() &&
      (!console.check(statistics.redirect(options.calibrate.saveStatistics)) ||
       !console.check(recipe.redirect(pendingRecipe))))
    return false;

  // A failure to write either would name its temporary file.
  ScopedDiagnosticHandler rename(
      console.getContext(), [&](Diagnostic &diagnostic) {
        std::string text = diagnostic.str();
        for (const auto &[temporary, given] :
             {std::pair(options.calibrate.saveStatistics,
                        arguments.saveStatistics),
              std::pair(pendingRecipe, recipePath)})
          if (size_t at = text.find(temporary);
              temporary != given && at != std::string::npos) {
            emitError(diagnostic.getLocation(),
                      text.replace(at, temporary.size(), given));
            return success();
          }
        return failure();
      });

  int64_t bytesBefore = countWeightBytes(*module);
  FailureOr<Outcome> outcome = quantize(*module, options, ranks);
  if (failed(outcome) || !console.check(ranks.agree(llvm::Error::success())))
    return false;
  if (!ranks.isRoot())
    return true;
  FailureOr<Explanation> explanation = explain(*module);
  if (failed(explanation) ||
      (arguments.strict && !checkStrict(*explanation, console)) ||
      (!recipePath.empty() &&
       !console.check(saveRecipe(pendingRecipe, *outcome, options.annotate))) ||
      failed(writeModel(*module, arguments.output)) ||
      !console.check(statistics.commit()) || !console.check(recipe.commit()))
    return false;

  raw_ostream &stream = arguments.output == "-" ? llvm::errs() : llvm::outs();
  printSummary(*explanation, bytesBefore, countWeightBytes(*module), stream);
  stream << summarize(*outcome);
  if (!recipePath.empty())
    stream << "recipe: " << recipePath << '\n';
  return true;
}

bool quantizeModel(const Arguments &arguments) {
  return runOnRanks(arguments, quantizeOnRank);
}

} // namespace qopt::driver
