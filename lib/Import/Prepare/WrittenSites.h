// Takes written specs off their ops, and puts them on what those ops become.

#ifndef QOPT_IMPORT_PREPARE_WRITTENSITES_H
#define QOPT_IMPORT_PREPARE_WRITTENSITES_H

#include "Import/Prepare/SiteMarkers.h"

#include "mlir/IR/BuiltinOps.h"

namespace qopt {

class WrittenSites {
public:
  /// Replaces each spec, and each site that a spec refers to, with a marker.
  void mark(mlir::ModuleOp module);
  /// Whether `op` had such a site.
  bool owns(mlir::Operation *op) const { return owners.contains(op); }
  /// Replaces the markers with specs, whose references lead to the same sites.
  /// Ops must have their names by now.
  void restore(mlir::ModuleOp module);

private:
  struct Place {
    mlir::Operation *op = nullptr;
    /// None for the result.
    std::optional<int64_t> operand;
  };
  struct Site {
    /// Null for a site that is only referred to.
    mlir::Attribute spec;
    Place source;
    /// For each reference in the spec, the site that it leads to, if it does.
    llvm::SmallVector<std::optional<size_t>, 2> targets;
    /// For a shared spec, the one at the end of its chain.
    mlir::Attribute sharedSpec;
    bool keepsAxes = false;
    Shape axes;
    /// Where the site ends up. An operand may have gained readers.
    llvm::SmallVector<Place, 1> places;
  };

  size_t findOrAdd(Place place);
  void resolveReferences(mlir::ModuleOp module);
  void followSharedSpecs();
  void recordPlaces(ObserveOp op, const SiteMarker &marker);
  void nameTargets(mlir::ModuleOp module);
  mlir::Attribute rebuildSpec(const Site &site, mlir::Operation *holder) const;

  std::vector<Site> sites;
  llvm::DenseMap<std::pair<mlir::Operation *, int64_t>, size_t> numbers;
  llvm::DenseSet<mlir::Operation *> owners;
};

} // namespace qopt

#endif // QOPT_IMPORT_PREPARE_WRITTENSITES_H
