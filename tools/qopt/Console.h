// An MLIR context whose diagnostics and progress go to standard error.

#ifndef QOPT_TOOLS_CONSOLE_H
#define QOPT_TOOLS_CONSOLE_H

#include "Commands.h"
#include "Compile/Jit/Runner.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"
#include "mlir/Support/Timing.h"
#include "llvm/ADT/StringSet.h"

#include <chrono>

namespace qopt::driver {

class Console {
public:
  Console();

  mlir::MLIRContext *getContext() { return &context; }

  /// Reads the model, cuts it and pins its shapes, once the output is known to
  /// be writable. Null after an error.
  mlir::OwningOpRef<mlir::ModuleOp> load(const Arguments &arguments);

  /// The same, and then with the ports that `--last` and `--carry` leave.
  mlir::OwningOpRef<mlir::ModuleOp> loadToRun(const Arguments &arguments);

  /// Gets the model ready to run, whether it is IR or a compiled library. Null
  /// after an error.
  std::unique_ptr<Runner> open(const Arguments &arguments);

  /// Reports `error`, if it is one, and returns whether all was well.
  bool check(llvm::Error error);

  /// Replaces the line that shows progress on a terminal.
  void showStatus(llvm::StringRef line);
  void clearProgress();

private:
  void print(mlir::Diagnostic &diagnostic);
  void showProgress(llvm::StringRef activity, int64_t done, int64_t total);

  mlir::MLIRContext context;
  /// Reports the times of all pipelines when it is destroyed.
  mlir::DefaultTimingManager timing;
  mlir::TimingScope time;
  /// A model is fused more than once, and would repeat its warnings.
  llvm::StringSet<> printed;
  std::chrono::steady_clock::time_point lastProgress;
  bool isProgressShown = false;
};

} // namespace qopt::driver

#endif // QOPT_TOOLS_CONSOLE_H
