// The function that gives the loss and the gradients of one batch.

#ifndef QOPT_TRAIN_TRAINER_STEP_H
#define QOPT_TRAIN_TRAINER_STEP_H

#include "qopt/Support/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace qopt {

/// The constants that training changes: the weights and biases of contractions,
/// embedding tables, and the scales and shifts of channels. Vectors that were
/// merged for being equal are first given back a constant each.
llvm::SmallVector<mlir::Value> separateParameters(mlir::func::FuncOp function);

struct StepOptions {
  /// The shapes of one sample's inputs.
  llvm::ArrayRef<Shape> inputs;
  /// The samples that one call takes.
  int64_t batch = 1;
  /// None for distillation.
  llvm::ArrayRef<int64_t> labels;
  int64_t labelsPerSample = 0;
  llvm::ArrayRef<mlir::Value> parameters;
  /// Which arguments get gradients, counted from the first parameter.
  llvm::ArrayRef<unsigned> trained;
};

/// Builds the step of a fake-quantized model. Null after an error.
///
/// It takes the model's inputs, any labels, the parameters, the observers'
/// buffers, and the weight of each sample in the gradients. It returns the loss
/// of each sample, the buffers that may have changed, and the gradients.
mlir::OwningOpRef<mlir::ModuleOp> buildStep(mlir::ModuleOp model,
                                            const StepOptions &options);

} // namespace qopt

#endif // QOPT_TRAIN_TRAINER_STEP_H
