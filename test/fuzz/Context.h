// An MLIR context for the fuzzers that need one.

#ifndef QOPT_TEST_FUZZ_CONTEXT_H
#define QOPT_TEST_FUZZ_CONTEXT_H

#include "qopt/Dialect/Qopt.h"

namespace qopt::fuzz {

/// Making a context takes longer than reading most inputs, but one never frees
/// its attributes. So each serves a number of inputs.
inline mlir::MLIRContext &getContext() {
  constexpr unsigned inputsEach = 500;
  static unsigned inputs = 0;
  static std::unique_ptr<mlir::MLIRContext> context;
  if (inputs++ % inputsEach == 0) {
    context = std::make_unique<mlir::MLIRContext>(
        mlir::MLIRContext::Threading::DISABLED);
    context->loadDialect<QoptDialect>();
  }
  return *context;
}

} // namespace qopt::fuzz

#endif // QOPT_TEST_FUZZ_CONTEXT_H
