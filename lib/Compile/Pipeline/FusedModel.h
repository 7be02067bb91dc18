// The forms through which both the engine and a library take a model.

#ifndef QOPT_COMPILE_PIPELINE_FUSEDMODEL_H
#define QOPT_COMPILE_PIPELINE_FUSEDMODEL_H

#include "Compile/Lower/Lower.h"
#include "Compile/Pipeline/Passes.h"
#include "Compile/Plan/Plan.h"
#include "IR/Dialect/Entry.h"

namespace qopt {

/// A copy of a model, fused for a target, and known to be supported.
struct FusedModel {
  /// May replace the ops that have no kernel, before they are refused.
  using TakeForeignOps =
      llvm::function_ref<mlir::LogicalResult(mlir::func::FuncOp)>;

  /// An empty name is as in `ExecutableOptions`.
  static mlir::FailureOr<FusedModel>
  create(mlir::ModuleOp original, llvm::StringRef target,
         TakeForeignOps takeForeignOps = nullptr);

  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  /// Without the ports of states.
  Signature signature;
  const Target *target = nullptr;
};

/// Runs the back end on a fused module. Gives its kernels, or null after an
/// error.
mlir::ModuleOp runBackEnd(mlir::ModuleOp module,
                          const codegen::BackEndOptions &options);

struct CompiledModel {
  /// Rewrites the fused `module`, to which the plan refers. Each kernel's
  /// symbol starts with `prefix`.
  static mlir::FailureOr<CompiledModel>
  create(mlir::ModuleOp module, const codegen::BackEndOptions &options,
         llvm::function_ref<int64_t(mlir::Value)> placeConstant,
         llvm::StringRef prefix = "");

  codegen::Plan plan;
  std::vector<codegen::ObjectFile> objects;
};

/// For a user who asked for no target, and got the slowest.
inline constexpr llvm::StringLiteral portableTargetRemark =
    "using the portable target 'generic', which is much slower than a tuned "
    "one";

} // namespace qopt

#endif // QOPT_COMPILE_PIPELINE_FUSEDMODEL_H
