// Runs a model: float, observed, Q/DQ or fused.

#ifndef QOPT_EXECUTION_ENGINE_H
#define QOPT_EXECUTION_ENGINE_H

#include "Data/SampleReader.h"
#include "Dialect/Entry.h"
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
};

class Engine {
public:
  /// Fuses a copy of `module`. Null after an error.
  static std::unique_ptr<Engine> create(mlir::ModuleOp module,
                                        const EngineOptions &options);

  const Signature &getSignature() const { return signature; }
  const Target &getTarget() const { return *target; }
  runtime::ThreadPool &getThreadPool() { return pool; }

  /// Opens data for the model's inputs. Null after an error.
  std::unique_ptr<SampleReader>
  openSamples(llvm::StringRef path, const PhotoOptions &photos = {}) const;

  /// Compiles the model when it first sees these shapes of `inputs`.
  mlir::LogicalResult run(llvm::ArrayRef<Tensor> inputs,
                          std::vector<Tensor> &outputs,
                          const RunHooks &hooks = {});

  /// Runs each of the samples, and hands `consume` their outputs.
  mlir::LogicalResult
  runAll(SampleReader &samples, llvm::StringRef activity,
         llvm::function_ref<llvm::Error(llvm::ArrayRef<Tensor>)> consume,
         const RunHooks &hooks = {});

private:
  struct alignas(Plan::alignment) CacheLine {
    char bytes[Plan::alignment];
  };

  explicit Engine(const EngineOptions &options);
  mlir::LogicalResult checkInputs(llvm::ArrayRef<Tensor> inputs) const;

  bool isReference;
  const Target *target = nullptr;
  mlir::OwningOpRef<mlir::ModuleOp> module;
  mlir::func::FuncOp function;
  Signature signature;
  codegen::WeightCache weights;
  std::map<std::vector<Shape>, std::unique_ptr<Program>> programs;
  /// One for all programs, since only one runs at a time.
  std::vector<CacheLine> arena;
  runtime::ThreadPool pool;
};

} // namespace qopt

#endif // QOPT_EXECUTION_ENGINE_H
