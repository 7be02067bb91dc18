// Runs a model: float, observed, Q/DQ or fused.

#ifndef QOPT_EXECUTION_ENGINE_H
#define QOPT_EXECUTION_ENGINE_H

#include "Execution/Program.h"

#include <map>

namespace qopt {

struct EngineOptions {
  /// Empty for the target that the model was fused for, or else this machine's.
  std::string target;
  /// 0 for one on each core.
  unsigned threads = 0;
  /// Interprets the fused graph in place of compiling it.
  bool reference = false;
  /// For tests: generates code from this row, which need not be in the table.
  const Target *substitute = nullptr;
  /// For tests: puts unmapped pages around each buffer of each kernel.
  bool guardsBuffers = false;
};

/// For a user who asked for no target, and got the slowest.
inline constexpr llvm::StringLiteral portableTargetRemark =
    "using the portable target 'generic', which is much slower than a tuned "
    "one";

/// A copy of a model, fused for a target, and known to be supported.
struct FusedModel {
  /// An empty name is as in `EngineOptions`.
  static mlir::FailureOr<FusedModel> create(mlir::ModuleOp original,
                                            llvm::StringRef target);

  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  Signature signature;
  const Target *target = nullptr;
};

/// Compiles the model whenever it meets new shapes of inputs.
class Engine : public Runner {
public:
  /// Fuses a copy of `module`. Null after an error.
  static std::unique_ptr<Engine> create(mlir::ModuleOp module,
                                        const EngineOptions &options);

  runtime::ThreadPool &getThreadPool() { return workspace.pool; }
  int getThreadCount() const override { return workspace.pool.size(); }

private:
  Engine(FusedModel model, const EngineOptions &options);
  mlir::LogicalResult execute(llvm::ArrayRef<Tensor> inputs,
                              std::vector<Tensor> &outputs,
                              const RunHooks &hooks) override;
  bool hasIndependentRows() const override;

  bool isReference;
  FusedModel model;
  ResidentWeights weights;
  /// One for all programs, since only one runs at a time.
  runtime::Workspace workspace;
  std::map<std::vector<Shape>, std::unique_ptr<Program>> programs;
};

} // namespace qopt

#endif // QOPT_EXECUTION_ENGINE_H
