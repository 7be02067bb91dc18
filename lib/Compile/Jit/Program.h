// A model, compiled in memory for one target.

#ifndef QOPT_COMPILE_JIT_PROGRAM_H
#define QOPT_COMPILE_JIT_PROGRAM_H

#include "Compile/Jit/Jit.h"
#include "Compile/Jit/ResidentWeights.h"
#include "Compile/Jit/Runner.h"
#include "Compile/Pipeline/FusedModel.h"
#include "Runtime/Executor.h"

namespace qopt {

class Program {
public:
  /// `module` is fused. `weights` and `workspace` outlive the program. Null
  /// after an error.
  static std::unique_ptr<Program>
  compile(mlir::OwningOpRef<mlir::ModuleOp> module, const Target &target,
          ResidentWeights &weights, runtime::Workspace &workspace);

  /// Comes before each run whose inputs have new shapes.
  runtime::Outcome prepare(llvm::ArrayRef<Tensor> inputs);
  /// Reports `outcome`, if it is a failure.
  mlir::LogicalResult check(runtime::Outcome outcome);

  mlir::LogicalResult run(llvm::ArrayRef<Tensor> inputs,
                          std::vector<Tensor> &outputs, const RunHooks &hooks);
  void resetStates() { executor.resetStates(); }

private:
  explicit Program(runtime::Workspace &workspace);
  llvm::Error load(std::vector<codegen::ObjectFile> objects);

  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  bool hasExternalOps = false;
  codegen::Plan plan;
  Jit jit;
  std::vector<runtime::Kernel> kernels;
  /// These point into `plan` and `kernels`.
  std::vector<runtime::Plan> bodyViews;
  runtime::Plan view;
  runtime::Executor executor;
};

} // namespace qopt

#endif // QOPT_COMPILE_JIT_PROGRAM_H
