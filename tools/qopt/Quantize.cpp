#include "Quantize.h"

#include "Base/Support/Error.h"
#include "Base/Support/OutputFile.h"
#include "IR/Rewrite/RunPasses.h"
#include "Inspect/Explain/Explain.h"
#include "Pipelines/Quantize.h"
#include "Ranks.h"
#include "Repair/Summary.h"
#include "qopt/Pipelines/ModelFile.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace qopt::driver {

RepairOptions getRepairOptions(const Arguments &arguments) {
  const PhotoOptions &photos = arguments.photos;
  RepairOptions options = qopt::getRepairOptions(
      {.annotate = {.recipe = arguments.recipe,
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
       .repair = arguments.onlyMeasures ? Repair::None : Repair::Full,
       .minSqnr = arguments.minSqnr,
       .maxDrop = arguments.maxDrop,
       .labels = arguments.labels,
       .weights = arguments.weights,
       .carry = arguments.carry});
  options.allowsFloat = !arguments.strict;
  return options;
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
  if (path.empty() && (arguments.minSqnr || arguments.maxDrop)) {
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
  std::string text;
  llvm::raw_string_ostream lines(text);
  int64_t bytesAfter = countWeightBytes(*module);
  printSummary(*explanation, bytesBefore, bytesAfter, lines);
  lines << summarize(*outcome);
  if (!recipePath.empty())
    lines << "recipe: " << recipePath << '\n';
  if (!arguments.json) {
    stream << text;
    return true;
  }
  llvm::json::Object summary = describeAsJson(*outcome);
  summary["multiply_adds"] = shareMultiplyAdds(*explanation);
  summary["weight_bytes"] =
      llvm::json::Object{{"before", bytesBefore}, {"after", bytesAfter}};
  summary["text"] = llvm::json::fixUTF8(text);
  stream << llvm::json::Value(std::move(summary)) << '\n';
  return true;
}

bool quantizeModel(const Arguments &arguments) {
  return runOnRanks(arguments, quantizeOnRank);
}

} // namespace qopt::driver
