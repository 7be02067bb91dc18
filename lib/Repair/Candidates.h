// A detector ends by choosing a few of its candidates. The least error changes
// which it chooses and their order, so it is judged by the candidates instead.

#ifndef QOPT_REPAIR_CANDIDATES_H
#define QOPT_REPAIR_CANDIDATES_H

#include "mlir/IR/BuiltinOps.h"

namespace qopt {

class Candidates {
public:
  /// If the model suppresses boxes, adds an output for each float value that
  /// the choice is made from.
  explicit Candidates(mlir::ModuleOp module);

  /// The numbers of the outputs that follow from the choice.
  llvm::ArrayRef<size_t> getChosenOutputs() const { return chosen; }

  /// Warns if layers come after the choice, where nothing judges them.
  void warnOfLaterLayers() const;

  /// Takes the added outputs off `module`, which was made from the first.
  void removeOutputs(mlir::ModuleOp module) const;

private:
  mlir::MLIRContext *context;
  llvm::SmallVector<size_t> chosen;
  size_t added = 0;
  std::string laterLayer;
};

} // namespace qopt

#endif // QOPT_REPAIR_CANDIDATES_H
