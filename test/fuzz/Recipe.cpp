// Reads a recipe, makes its specs, and writes it again as a budget would.

#include "Quantize/Recipe/Recipe.h"
#include "Context.h"
#include "Harness.h"
#include "Quantize/Recipe/RecipeWriter.h"

void qopt::fuzz::readInput(llvm::StringRef input) {
  mlir::MLIRContext &context = getContext();
  bool hasError = false;
  mlir::ScopedDiagnosticHandler handler(
      &context, [&](mlir::Diagnostic &) { hasError = true; });

  MemoryFile file(input);
  mlir::FailureOr<Recipe> recipe = readRecipe(file.getPath(), &context);
  require(failed(recipe) == hasError, "a refusal, and only that, is reported");
  if (failed(recipe))
    return;

  for (const Rule &rule : recipe->rules) {
    OpSettings settings{.activations = recipe->activations,
                        .weights = recipe->weights};
    settings.override(rule.settings);
    settings.activations.makeSpec(&context, 0);
    settings.weights.makeSpec(&context, 0);
    if (rule.glob)
      rule.glob->match("layer1/block0/conv");
  }

  MemoryFile copy(cantFail(extendRecipe(file.getPath(), {})));
  mlir::FailureOr<Recipe> again = readRecipe(copy.getPath(), &context);
  require(succeeded(again) && llvm::equal(recipe->rules, again->rules,
                                          [](const Rule &lhs, const Rule &rhs) {
                                            return lhs.name == rhs.name &&
                                                   lhs.kind == rhs.kind;
                                          }),
          "a recipe that is written again has the same rules");
}
