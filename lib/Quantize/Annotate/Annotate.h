// `--qopt-annotate` in two parts, for a caller that adds to the recipe.

#ifndef QOPT_QUANTIZE_ANNOTATE_ANNOTATE_H
#define QOPT_QUANTIZE_ANNOTATE_ANNOTATE_H

#include "Quantize/Recipe/Recipe.h"
#include "qopt/Transforms/Passes.h"

namespace qopt {

/// The recipe file, with what the other options say on top of it.
mlir::FailureOr<Recipe> loadRecipe(const AnnotatePassOptions &options,
                                   mlir::ModuleOp module);

mlir::LogicalResult annotate(mlir::ModuleOp module, const Recipe &recipe);

} // namespace qopt

#endif // QOPT_QUANTIZE_ANNOTATE_ANNOTATE_H
