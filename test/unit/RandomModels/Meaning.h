// Tells a pass that rounds differently from one that computes something else.

#ifndef QOPT_TEST_MEANING_H
#define QOPT_TEST_MEANING_H

#include "qopt/Support/Tensor.h"

#include "mlir/IR/BuiltinOps.h"

#include <gtest/gtest.h>

namespace qopt {

/// Interprets the model's ops as they stand, with no fusion.
mlir::FailureOr<std::vector<Tensor>> evaluate(mlir::ModuleOp model,
                                              llvm::ArrayRef<Tensor> inputs);

/// Whether the outputs of `after` are as near to those of `before` as an error
/// of `precision`, relative to each tensor's largest value, would leave them.
///
/// No fixed tolerance suits a random graph, which may cancel, divide, compare
/// and round. So the tolerance is measured: `before` runs again with that much
/// noise on each float operand, and its outputs show how far they can move.
testing::AssertionResult haveSameMeaning(mlir::ModuleOp before,
                                         mlir::ModuleOp after,
                                         llvm::ArrayRef<Tensor> inputs,
                                         float precision);

} // namespace qopt

#endif // QOPT_TEST_MEANING_H
