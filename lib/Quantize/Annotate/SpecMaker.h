// Turns a recipe's settings into the spec of one site.

#ifndef QOPT_QUANTIZE_ANNOTATE_SPECMAKER_H
#define QOPT_QUANTIZE_ANNOTATE_SPECMAKER_H

#include "Quantize/Recipe/Recipe.h"

namespace qopt {

/// `asked` is what the rules say, over the recipe's defaults. After one error,
/// every method returns null, so that a bad setting is reported once.
class SpecMaker {
public:
  SpecMaker(const Recipe &recipe, mlir::MLIRContext *context)
      : recipe(recipe), context(context) {}

  /// What the rules say of one of an op's inputs.
  SpecSettings getAsked(mlir::OpOperand &use) const;

  mlir::Attribute forActivation(const SpecSettings &asked, mlir::Value value);
  /// A fixed spec if the op has a fixed range, and no method was asked for.
  mlir::Attribute forResult(const SpecSettings &asked, mlir::Operation *op);
  mlir::Attribute forDynamicUse(mlir::OpOperand &use);
  mlir::Attribute forWeight(mlir::Operation *op);

  bool hasFailed() const { return isBroken; }

private:
  mlir::Attribute make(SpecSettings settings, const SpecSettings &asked,
                       int64_t channelAxis);

  const Recipe &recipe;
  mlir::MLIRContext *context;
  bool isBroken = false;
};

} // namespace qopt

#endif // QOPT_QUANTIZE_ANNOTATE_SPECMAKER_H
