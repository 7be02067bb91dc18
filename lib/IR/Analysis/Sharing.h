// Which sites share an observer. docs/guides/recipe.md gives the rules.

#ifndef QOPT_IR_ANALYSIS_SHARING_H
#define QOPT_IR_ANALYSIS_SHARING_H

#include "mlir/IR/Operation.h"

#include <vector>

namespace qopt {

/// A result or a use that carries a spec.
struct Site {
  mlir::Operation *op = nullptr;
  /// Null for the result.
  mlir::OpOperand *use = nullptr;
  mlir::Attribute spec;
  unsigned group = 0;
  /// What put the site in its group, or empty if that was only its own spec.
  std::string why;

  mlir::Value getValue() const { return use ? use->get() : op->getResult(0); }
};

struct SharingGroup {
  /// Never a shared spec.
  mlir::Attribute spec;
  /// For a derived spec, the groups of its sources.
  llvm::SmallVector<unsigned, 2> sources;
};

struct Sharing {
  /// In program order, with an op's uses before its result.
  std::vector<Site> sites;
  /// In the order of their first sites.
  std::vector<SharingGroup> groups;
};

/// Groups the sites of a function. Reports specs that have no meaning.
mlir::FailureOr<Sharing> analyzeSharing(mlir::Operation *function);

} // namespace qopt

#endif // QOPT_IR_ANALYSIS_SHARING_H
