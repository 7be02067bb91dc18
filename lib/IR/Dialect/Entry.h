// The function that is the model, and its inputs and outputs.

#ifndef QOPT_IR_DIALECT_ENTRY_H
#define QOPT_IR_DIALECT_ENTRY_H

#include "Runtime/Half.h"
#include "qopt/Support/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace qopt {

/// The one public function, or else the one named `main`.
mlir::FailureOr<mlir::func::FuncOp> findEntry(mlir::ModuleOp module);

struct Signature {
  llvm::SmallVector<Port, 2> inputs;
  llvm::SmallVector<Port, 2> outputs;
  /// For each port, the 16-bit type in which callers hold its floats.
  llvm::SmallVector<runtime::Half, 2> inputHalves;
  llvm::SmallVector<runtime::Half, 2> outputHalves;
};

/// Fails unless all are ranked tensors of a supported type. One that has no
/// name is called `input0`, `output0` and so on.
mlir::FailureOr<Signature> getSignature(mlir::func::FuncOp function);

} // namespace qopt

#endif // QOPT_IR_DIALECT_ENTRY_H
