// The form in which both the engine and a library take a model.

#ifndef QOPT_COMPILE_JIT_FUSEDMODEL_H
#define QOPT_COMPILE_JIT_FUSEDMODEL_H

#include "Base/Target/Target.h"
#include "IR/Dialect/Entry.h"

namespace qopt {

/// A copy of a model, fused for a target, and known to be supported.
struct FusedModel {
  /// An empty name is as in `ExecutableOptions`.
  static mlir::FailureOr<FusedModel> create(mlir::ModuleOp original,
                                            llvm::StringRef target);

  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  Signature signature;
  const Target *target = nullptr;
};

/// For a user who asked for no target, and got the slowest.
inline constexpr llvm::StringLiteral portableTargetRemark =
    "using the portable target 'generic', which is much slower than a tuned "
    "one";

} // namespace qopt

#endif // QOPT_COMPILE_JIT_FUSEDMODEL_H
