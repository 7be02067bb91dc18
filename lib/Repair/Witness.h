// Watches the float model's runs during calibration.

#ifndef QOPT_REPAIR_WITNESS_H
#define QOPT_REPAIR_WITNESS_H

#include "Repair/CheckSet.h"
#include "qopt/Execution.h"

namespace qopt {

/// A symbolic batch is one run unless the graph proves its rows independent,
/// and may be too large to check. So its rows are kept too, and stand in for it
/// if they give the same outputs alone.
class Witness {
public:
  explicit Witness(mlir::ModuleOp floatModel) : floatModel(floatModel) {}

  void add(llvm::ArrayRef<Tensor> inputs, llvm::ArrayRef<Tensor> outputs);

  struct Testimony {
    std::vector<Sample> samples;
    llvm::SmallVector<unsigned> constantInputs;
  };
  /// Merges what all ranks saw, so every rank must make this call.
  mlir::FailureOr<Testimony> finish(Communicator &ranks,
                                    const ExecutableOptions &engine);

private:
  bool reproduces(llvm::ArrayRef<Sample> samples,
                  const ExecutableOptions &engine) const;

  mlir::ModuleOp floatModel;
  CheckSet runs, rows;
};

} // namespace qopt

#endif // QOPT_REPAIR_WITNESS_H
