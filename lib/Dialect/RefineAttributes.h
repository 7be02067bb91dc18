// The attributes that exist only between annotation and the refinements.

#ifndef QOPT_DIALECT_REFINEATTRIBUTES_H
#define QOPT_DIALECT_REFINEATTRIBUTES_H

#include "mlir/IR/BuiltinOps.h"

namespace qopt {

namespace attr {
/// On the module: the names of the refinements that are still to run.
inline constexpr llvm::StringLiteral refine = "qopt.refine";
/// On an op: a dictionary of what calibration saw there.
inline constexpr llvm::StringLiteral seen = "qopt.seen";
} // namespace attr

inline void dropRefineAttributes(mlir::ModuleOp module) {
  module->removeDiscardableAttr(attr::refine);
  module.walk(
      [](mlir::Operation *op) { op->removeDiscardableAttr(attr::seen); });
}

} // namespace qopt

#endif // QOPT_DIALECT_REFINEATTRIBUTES_H
