// Writes a recipe that adds to another.

#ifndef QOPT_QUANTIZE_RECIPE_RECIPEWRITER_H
#define QOPT_QUANTIZE_RECIPE_RECIPEWRITER_H

#include "Quantize/Recipe/Recipe.h"

#include "llvm/Support/Error.h"

namespace qopt {

struct RecipeEdit {
  /// Lines for a comment at the top.
  std::string heading;
  /// As `--qopt-annotate` has them.
  std::string method;
  bool dynamic = false;
  std::string effort;
  bool reducesRange = false;
  /// Rules with a name, a kind, and a `precision` or a `float_result`.
  llvm::ArrayRef<Rule> rules;
  /// As `--weights` has it.
  std::string weights;
  bool isIntegerOnly = false;
};

/// The text of one recipe that says what the valid recipe at `path`, if there
/// is one, and `edit` say together. It turns repair off, so that it gives one
/// model. The comments of the old one are lost.
llvm::Expected<std::string> extendRecipe(llvm::StringRef path,
                                         const RecipeEdit &edit);

} // namespace qopt

#endif // QOPT_QUANTIZE_RECIPE_RECIPEWRITER_H
