// The oracle: docs/reference/arithmetic.md as plain scalar loops. It shares no
// code with the kernel generator. It also folds constants.

#ifndef QOPT_IR_INTERPRETER_INTERPRETER_H
#define QOPT_IR_INTERPRETER_INTERPRETER_H

#include "qopt/Support/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

/// Runs a function of qopt ops whose shapes are all static.
/// With `refineShapes`, sizes may depend on data: each is written into the
/// function as it is read, and that is called.
mlir::FailureOr<std::vector<Tensor>>
interpret(mlir::func::FuncOp function, llvm::ArrayRef<Tensor> inputs,
          llvm::function_ref<mlir::LogicalResult()> refineShapes = nullptr);

/// The contents of `value`, if qopt ops compute it from constants alone.
std::optional<Tensor> evaluateConstant(mlir::Value value);

} // namespace qopt

#endif // QOPT_IR_INTERPRETER_INTERPRETER_H
