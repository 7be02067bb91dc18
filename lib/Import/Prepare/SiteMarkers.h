// While a module is prepared, a site that has a written spec is an op on its
// edge. No rewrite knows that op, so none can fold the site away.

#ifndef QOPT_IMPORT_PREPARE_SITEMARKERS_H
#define QOPT_IMPORT_PREPARE_SITEMARKERS_H

#include "IR/Dialect/GraphBuilder.h"

namespace qopt {

/// On what an annotated op has become, with a number that keeps equal ops from
/// being merged. No marker moves across such an op.
inline constexpr llvm::StringLiteral originAttribute = "qopt.origin";

struct SiteMarker {
  /// Marks a fence, which only keeps its producer from being folded away.
  static constexpr int64_t noSite = -1;

  int64_t site = noSite;
  /// Whether the site is that of the producer, and not that of the reader.
  bool isResult = false;
  /// The axes that the spec names, as they are numbered on this edge.
  Shape axes;
  /// Set if other sites take the same spec, and so the same numbers.
  bool keepsAxes = false;

  /// None if `op` is null or no marker.
  static std::optional<SiteMarker> of(mlir::Operation *op);
  ObserveOp build(mlir::OpBuilder &builder, mlir::Location location,
                  mlir::Value input) const;
  /// Builds the marker between `op` and all of its users.
  ObserveOp markResult(mlir::Operation *op) const;
};

/// Whether `op` is of the kinds that conversion puts around the op that
/// computes.
bool onlyChangesLayout(mlir::Operation *op);

/// Keeps markers from holding up changes of layout and padding. Once
/// `isSettling`, each marker returns to the op that owns its site.
void populateMarkerPatterns(mlir::RewritePatternSet &patterns, bool isSettling);

} // namespace qopt

#endif // QOPT_IMPORT_PREPARE_SITEMARKERS_H
