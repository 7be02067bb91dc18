// Lets qopt run ops that it has no model of. docs/guides/embedding.md describes
// it.

#ifndef QOPT_EVALUATORS_H
#define QOPT_EVALUATORS_H

#include "qopt/Support/Tensor.h"

#include "mlir/IR/Operation.h"

#include <functional>

namespace qopt {

/// Is given a copy of the op and the contents of its operands, and gives its
/// results. To stop the run, emit an error and fail.
using Evaluator = std::function<mlir::FailureOr<std::vector<Tensor>>(
    mlir::Operation *op, llvm::ArrayRef<Tensor> operands)>;

/// Has calibration, the check and `Executable` call `evaluator` for each op
/// named `opName`, such as "npu.lut". The op stays in the model, in float.
/// Call this before running passes. An empty `evaluator` removes the entry.
void setEvaluator(mlir::MLIRContext *context, llvm::StringRef opName,
                  Evaluator evaluator);

} // namespace qopt

#endif // QOPT_EVALUATORS_H
