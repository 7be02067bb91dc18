// A model, compiled in memory for one target and one set of input shapes.

#ifndef QOPT_COMPILE_JIT_PROGRAM_H
#define QOPT_COMPILE_JIT_PROGRAM_H

#include "Compile/Jit/Jit.h"
#include "Compile/Jit/Plan.h"
#include "Compile/Jit/ResidentWeights.h"
#include "Compile/Jit/Runner.h"
#include "Runtime/Executor.h"

namespace qopt {

class Program {
public:
  /// `function` has static shapes, and stands in `module`. `weights` and
  /// `workspace` outlive the program. Null after an error.
  static std::unique_ptr<Program>
  compile(mlir::OwningOpRef<mlir::ModuleOp> module, mlir::func::FuncOp function,
          const Target &target, ResidentWeights &weights,
          runtime::Workspace &workspace);

  mlir::LogicalResult run(llvm::ArrayRef<Tensor> inputs,
                          std::vector<Tensor> &outputs, const RunHooks &hooks);

private:
  explicit Program(runtime::Workspace &workspace);
  llvm::Error load();
  mlir::LogicalResult check(runtime::Outcome outcome);

  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  Plan plan;
  Jit jit;
  std::vector<runtime::Kernel> kernels;
  /// Points into `plan` and `kernels`.
  runtime::Plan view;
  runtime::Executor executor;
};

} // namespace qopt

#endif // QOPT_COMPILE_JIT_PROGRAM_H
