// Carries the specs and flags that a user wrote on ops through preparation.

#ifndef QOPT_IMPORT_PREPARE_WRITTENANNOTATIONS_H
#define QOPT_IMPORT_PREPARE_WRITTENANNOTATIONS_H

#include "Import/Prepare/WrittenSites.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace qopt {

bool hasWrittenAnnotations(mlir::ModuleOp module);

/// The methods are called in their order here. As the listener of the rewrites,
/// it hands the flags of each op to its replacement.
class WrittenAnnotations : public mlir::RewriterBase::Listener {
public:
  /// Before conversion, which keeps locations but no attributes.
  void detach(mlir::ModuleOp module);
  /// After conversion, puts the flags on what each op has become.
  void attachFlags(mlir::func::FuncOp function);
  /// After the rewrites, makes sure that each site still has an op.
  void replaceLostOps(mlir::ModuleOp module);
  /// Once all ops have names.
  void attachSpecs(mlir::ModuleOp module) { sites.restore(module); }

private:
  using Listener::notifyOperationReplaced;
  void notifyOperationReplaced(mlir::Operation *op,
                               mlir::ValueRange replacement) override;

  /// An annotated op of the source.
  struct Origin {
    mlir::Location location;
    mlir::NamedAttrList flags;
    /// What is true of all the ops that it became.
    bool onlyMoves = true;
    bool onlyChangesLayout = true;
  };

  std::vector<Origin> origins;
  WrittenSites sites;
};

} // namespace qopt

#endif // QOPT_IMPORT_PREPARE_WRITTENANNOTATIONS_H
