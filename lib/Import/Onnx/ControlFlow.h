// Builds branches and loops. Their graphs may use any value from outside.

#ifndef QOPT_IMPORT_ONNX_CONTROLFLOW_H
#define QOPT_IMPORT_ONNX_CONTROLFLOW_H

#include "Import/Onnx/Node.h"

namespace qopt::onnx_import {

using Values = llvm::SmallVector<mlir::Value>;

/// Gives what a graph returns. That is empty, or holds a null, after an error.
/// It may be called more than once.
using BuildGraph = llvm::function_ref<Values(llvm::ArrayRef<mlir::Value>)>;

/// These give the results, or nothing after an error.
Values buildIf(Node &node, Size condition, BuildGraph ifTrue,
               BuildGraph ifFalse);

/// As `qopt.loop` has them.
struct LoopInputs {
  Size trips;
  Values state;
  Values sequences;
  /// Building a trip may still set it.
  bool hasFlag = false;
};
Values buildLoop(Node &node, const LoopInputs &inputs, BuildGraph trip);

/// `x` with its first axis in reverse.
mlir::Value reverse(Node &node, mlir::Value x);

} // namespace qopt::onnx_import

#endif // QOPT_IMPORT_ONNX_CONTROLFLOW_H
