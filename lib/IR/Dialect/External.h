// What computes the ops that have no kernel.

#ifndef QOPT_IR_DIALECT_EXTERNAL_H
#define QOPT_IR_DIALECT_EXTERNAL_H

#include "qopt/Dialect/Qopt.h"
#include "qopt/Evaluators.h"

namespace qopt {

/// Empty if none is set.
Evaluator getEvaluator(mlir::MLIRContext *context, llvm::StringRef name);

/// Calls the op's evaluator, whose result must have `shape`.
mlir::FailureOr<Tensor> evaluateExternal(ExternalOp op,
                                         llvm::ArrayRef<Tensor> inputs,
                                         llvm::ArrayRef<int64_t> shape);

} // namespace qopt

#endif // QOPT_IR_DIALECT_EXTERNAL_H
