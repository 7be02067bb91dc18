// Kernels for a function whose shapes are known only when it runs.

#ifndef QOPT_COMPILE_EMIT_SYMBOLIC_SYMBOLIC_H
#define QOPT_COMPILE_EMIT_SYMBOLIC_SYMBOLIC_H

#include "Base/Target/Target.h"
#include "Compile/Emit/Symbolic/ShapeAnalysis.h"

#include "mlir/IR/BuiltinOps.h"

namespace qopt::codegen {

/// What a `func.call` stands for: a function of static shape, run on each chunk
/// of the rows of the call's results and symbolic operands. Each chunk gets the
/// operands of static shape whole.
struct RowLoop {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  Extent rows;
  int64_t chunkRows = 1;
};

/// What the IR of a symbolic function does not say.
struct SymbolicFunction {
  ShapeAnalysis shapes;
  llvm::DenseMap<mlir::Operation *, RowLoop> loops;
  /// An added argument, which holds the value of each formula.
  mlir::Value sizes;
};

/// As `generateKernels`, for any shapes. Ops that can work on chunks of rows
/// move into loops, whose functions are left for `generateKernels`. All others
/// get plainer kernels, which read their sizes at run time.
mlir::FailureOr<mlir::ModuleOp>
generateSymbolicKernels(mlir::func::FuncOp function, const Target &target,
                        SymbolicFunction &symbolic);

} // namespace qopt::codegen

#endif // QOPT_COMPILE_EMIT_SYMBOLIC_SYMBOLIC_H
