// Small float models, their inputs and their recipes, drawn from a seed.

#ifndef QOPT_TEST_RANDOMMODEL_H
#define QOPT_TEST_RANDOMMODEL_H

#include "Common/Dice.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace qopt {

struct RandomInput {
  /// With a size for each symbolic dimension, which the model accepts.
  Shape shape;
  llvm::SmallVector<int64_t> symbolicAxes;
  /// For indices, the length of the axis that they look into; 0 for floats.
  int64_t indexLimit = 0;
  /// Floats lie within twice this of `center`.
  float spread = 1;
  float center = 0;
};

/// Whether a model has branches, loops and ops that order elements, which have
/// neither a gradient nor a Linalg form.
enum class Course { Straight, DependsOnData };

struct RandomModel {
  RandomModel(Dice &dice, mlir::MLIRContext &context, Course course);

  bool isSymbolic() const;
  std::vector<Tensor> drawInputs(Dice &dice) const;
  /// With other sizes for the symbolic dimensions, which the model may refuse.
  std::vector<Tensor> drawResizedInputs(Dice &dice) const;

  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<RandomInput> inputs;
  Course course;
};

struct RandomRecipe {
  std::string text;
  /// Whether every value keeps 8 bits over the whole of its calibrated range.
  bool isFaithful = true;
};

/// Its rules name ops of `prepared`.
RandomRecipe drawRecipe(Dice &dice, mlir::ModuleOp prepared);

} // namespace qopt

#endif // QOPT_TEST_RANDOMMODEL_H
