// Runs upstream's ops on tensors through upstream's own lowering to loops.

#ifndef QOPT_COMPILE_JIT_UPSTREAM_H
#define QOPT_COMPILE_JIT_UPSTREAM_H

#include "qopt/Evaluators.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

bool hasUpstreamLowering(mlir::Operation *op);

/// An evaluator for a `qopt.external` that stands for `function`, which must
/// outlive it. It compiles that for each set of shapes that it meets. A result
/// that is not static has the shape of the input `shapeSource`.
Evaluator lowerUpstream(mlir::func::FuncOp function,
                        std::optional<size_t> shapeSource);

} // namespace qopt

#endif // QOPT_COMPILE_JIT_UPSTREAM_H
