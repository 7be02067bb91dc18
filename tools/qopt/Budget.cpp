#include "Budget.h"

#include "Accuracy/Budget.h"
#include "PassOptions.h"
#include "Support/Error.h"
#include "Support/OutputFile.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

using namespace mlir;

namespace qopt::driver {

static llvm::Expected<std::string>
chooseRecipePath(const Arguments &arguments) {
  SmallString<128> path(arguments.saveRecipe);
  if (path.empty()) {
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

bool quantizeToBudget(const Arguments &arguments, Console &console,
                      ModuleOp floatModel, ModelSink save) {
  std::string path;
  if (!console.check(chooseRecipePath(arguments).moveInto(path)))
    return false;
  std::string pendingPath = path;
  PendingFile recipe;
  if (!console.check(recipe.redirect(pendingPath)))
    return false;
  Budget budget = arguments.minSqnr
                      ? Budget{Budget::Kind::MinSqnr, *arguments.minSqnr}
                      : Budget{Budget::Kind::MaxDrop, *arguments.maxDrop};
  EvaluationOptions evaluation{arguments.data,
                               arguments.photos,
                               arguments.labels,
                               {.threads = arguments.threads}};
  FailureOr<BudgetResult> result = quantizeWithin(
      floatModel, {budget, evaluation, getAnnotateOptions(arguments),
                   getCalibrateOptions(arguments)});
  auto writeRecipe = [&](raw_ostream &stream) {
    stream << result->recipe;
    return llvm::Error::success();
  };
  if (failed(result) || !console.check(writeFile(pendingPath, writeRecipe)) ||
      !save(*result->model) || !console.check(recipe.commit()))
    return false;
  (arguments.output == "-" ? llvm::errs() : llvm::outs())
      << result->summary << "recipe: " << path << '\n';
  return true;
}

} // namespace qopt::driver
