// The function that is the model, and its inputs and outputs.

#ifndef QOPT_IR_DIALECT_ENTRY_H
#define QOPT_IR_DIALECT_ENTRY_H

#include "Runtime/Half.h"
#include "qopt/Support/Tensor.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace qopt {

/// The function that `qopt.entry` names, or else `main`, or else the one public
/// function.
mlir::FailureOr<mlir::func::FuncOp> findEntry(mlir::ModuleOp module);

/// The same without an error: null if there is none.
mlir::func::FuncOp lookUpEntry(mlir::ModuleOp module);

/// Makes the function `name` the entry, unless that is empty.
mlir::LogicalResult chooseEntry(mlir::ModuleOp module, llvm::StringRef name);

/// `function`, and then each with a body that it calls, however indirectly.
llvm::SmallVector<mlir::func::FuncOp>
collectCallees(mlir::func::FuncOp function);

/// The functions that passes work on: those that a chosen entry needs, or else
/// all that have a body.
llvm::SmallVector<mlir::func::FuncOp> getModelFunctions(mlir::ModuleOp module);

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
