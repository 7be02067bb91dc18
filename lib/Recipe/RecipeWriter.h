// Writes a recipe that adds to another.

#ifndef QOPT_RECIPE_RECIPEWRITER_H
#define QOPT_RECIPE_RECIPEWRITER_H

#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace qopt {

struct RecipeEdit {
  struct FloatOp {
    std::string name;
    std::string kind;
    std::string comment;
  };

  /// Lines for a comment at the top.
  std::string heading;
  /// As `--qopt-annotate` has them.
  std::string method;
  bool dynamic = false;
  std::string effort;
  std::vector<FloatOp> floatOps;
};

/// The text of one recipe that says what the valid recipe at `path`, if there
/// is one, and `edit` say together. The comments of the old one are lost.
llvm::Expected<std::string> extendRecipe(llvm::StringRef path,
                                         const RecipeEdit &edit);

} // namespace qopt

#endif // QOPT_RECIPE_RECIPEWRITER_H
