// The oracle: docs/reference/arithmetic.md as plain scalar loops. It shares no
// code with the kernel generator. It also folds constants.

#ifndef QOPT_IR_INTERPRETER_INTERPRETER_H
#define QOPT_IR_INTERPRETER_INTERPRETER_H

#include "qopt/Dialect/Qopt.h"
#include "qopt/Support/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

using RefineShapes =
    llvm::function_ref<mlir::LogicalResult(mlir::func::FuncOp)>;

/// Runs a function of qopt ops whose shapes are all static.
/// With `refineShapes`, sizes may depend on data and there may be branches and
/// loops: each size is written into the function as it is found, and that is
/// called. It must fold the branches that this decides.
mlir::FailureOr<std::vector<Tensor>>
interpret(mlir::func::FuncOp function, llvm::ArrayRef<Tensor> inputs,
          RefineShapes refineShapes = nullptr);

/// Runs a loop whose number of trips is constant. `getInput` gives the contents
/// of a tensor.
mlir::FailureOr<std::vector<Tensor>>
interpret(LoopOp loop, llvm::function_ref<const Tensor &(mlir::Value)> getInput,
          RefineShapes refineShapes);

/// The contents of `value`, if qopt ops compute it from constants alone.
std::optional<Tensor> evaluateConstant(mlir::Value value);

} // namespace qopt

#endif // QOPT_IR_INTERPRETER_INTERPRETER_H
