// Runs a model: float, observed, Q/DQ or fused.

#ifndef QOPT_COMPILE_JIT_ENGINE_H
#define QOPT_COMPILE_JIT_ENGINE_H

#include "Compile/Jit/FusedModel.h"
#include "Compile/Jit/Program.h"
#include "qopt/Execution.h"

#include <map>

namespace qopt {

/// What only tests ask of an engine.
struct EngineTesting {
  /// Generates code from this row, which need not be in the table.
  const Target *substitute = nullptr;
  /// Puts unmapped pages around each buffer of each kernel.
  bool guardsBuffers = false;
};

/// Compiles the model whenever it meets new shapes of inputs.
class Engine : public Runner {
public:
  /// Fuses a copy of `module`. Null after an error.
  static std::unique_ptr<Engine> create(mlir::ModuleOp module,
                                        const ExecutableOptions &options,
                                        EngineTesting testing = {});

  runtime::ThreadPool &getThreadPool() { return workspace.pool; }
  int getThreadCount() const override { return workspace.pool.size(); }

private:
  Engine(FusedModel model, const ExecutableOptions &options,
         EngineTesting testing);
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

#endif // QOPT_COMPILE_JIT_ENGINE_H
