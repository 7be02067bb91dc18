// Runs a model: float, observed, Q/DQ or fused.

#ifndef QOPT_COMPILE_JIT_ENGINE_H
#define QOPT_COMPILE_JIT_ENGINE_H

#include "Compile/Jit/CarriedTensors.h"
#include "Compile/Jit/ForeignOps.h"
#include "Compile/Jit/Program.h"
#include "Compile/Pipeline/FusedModel.h"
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

/// Compiles the model for the first shapes of inputs that it meets, since they
/// are often the only ones. For all others it compiles what a library holds.
class Engine : public Runner {
public:
  /// Fuses a copy of `module`. Null after an error.
  static std::unique_ptr<Engine> create(mlir::ModuleOp module,
                                        const ExecutableOptions &options,
                                        EngineTesting testing = {});

  runtime::ThreadPool &getThreadPool() { return workspace.pool; }
  int getThreadCount() const override { return workspace.pool.size(); }
  mlir::func::FuncOp getFunction() const { return model.function; }
  bool hasStates() const override { return !carried.empty(); }
  void resetStates() override;

private:
  Engine(FusedModel model, const ExecutableOptions &options,
         EngineTesting testing);
  mlir::LogicalResult execute(llvm::ArrayRef<Tensor> inputs,
                              std::vector<Tensor> &outputs,
                              const RunHooks &hooks) override;
  bool hasIndependentRows() const override;

  mlir::LogicalResult runForShapes(llvm::ArrayRef<Tensor> inputs,
                                   std::vector<Tensor> &outputs,
                                   const RunHooks &hooks);
  mlir::LogicalResult runWithStates(llvm::ArrayRef<Tensor> inputs,
                                    std::vector<Tensor> &outputs,
                                    const RunHooks &hooks);
  /// The program for any shapes, prepared for these; or null if it refuses
  /// them.
  Program *prepareGeneral(llvm::ArrayRef<Tensor> inputs);

  bool isReference;

  FusedModel model;
  std::unique_ptr<ForeignOps> foreignOps;
  /// The interpreter's states. A program keeps its own.
  CarriedTensors carried;
  ResidentWeights weights;
  /// One for all programs, since only one runs at a time.
  runtime::Workspace workspace;
  std::map<std::vector<Shape>, std::unique_ptr<Program>> programs;
  /// Null if compiling it failed.
  std::optional<std::unique_ptr<Program>> general;
};

} // namespace qopt

#endif // QOPT_COMPILE_JIT_ENGINE_H
