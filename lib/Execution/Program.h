// A model, compiled for one target and one set of input shapes.

#ifndef QOPT_EXECUTION_PROGRAM_H
#define QOPT_EXECUTION_PROGRAM_H

#include "Codegen/Codegen.h"
#include "Execution/Plan.h"
#include "Runtime/ThreadPool.h"
#include "qopt/Dialect/Qopt.h"

#include <deque>

namespace llvm::orc {
class LLJIT;
} // namespace llvm::orc

namespace qopt {

/// What a caller may watch during a run.
struct RunHooks {
  /// Called with the tensor of each `qopt.observe`.
  std::function<void(ObserveOp, llvm::ArrayRef<float>)> observe;
  /// Called after each launch.
  std::function<void(LaunchOp, double seconds)> profile;
};

class Program {
public:
  /// `function` has static shapes, and stands in `module`. Null after an error.
  static std::unique_ptr<Program>
  compile(mlir::OwningOpRef<mlir::ModuleOp> module, mlir::func::FuncOp function,
          const Target &target, codegen::WeightCache &cache);
  ~Program();

  size_t getArenaBytes() const { return plan.arenaBytes; }

  /// Reuses those of `outputs` that already have the right type and shape.
  mlir::LogicalResult run(llvm::ArrayRef<Tensor> inputs,
                          std::vector<Tensor> &outputs, char *arena,
                          runtime::ThreadPool &pool, const RunHooks &hooks);

private:
  struct Call {
    runtime::ThreadPool::Job kernel = nullptr;
    int64_t tasks = 0;
    bool isSerial = false;
  };

  Program();
  mlir::LogicalResult load(std::unique_ptr<llvm::MemoryBuffer> object);

  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  Plan plan;
  std::unique_ptr<llvm::orc::LLJIT> jit;
  /// One for each step.
  std::vector<Call> calls;
  std::vector<const char *> constants;
  /// Constants that the IR holds in another form than kernels read.
  std::deque<Tensor> expandedConstants;
};

} // namespace qopt

#endif // QOPT_EXECUTION_PROGRAM_H
