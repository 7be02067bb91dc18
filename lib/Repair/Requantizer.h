// Quantizes one float model again and again, with different plans.

#ifndef QOPT_REPAIR_REQUANTIZER_H
#define QOPT_REPAIR_REQUANTIZER_H

#include "Quantize/Calibrate/Calibrate.h"
#include "Quantize/Recipe/Recipe.h"
#include "Repair/Audit.h"
#include "Repair/Plan.h"

#include "mlir/IR/Diagnostics.h"

namespace qopt {

using Module = mlir::OwningOpRef<mlir::ModuleOp>;

/// While it lives, this thread's warnings and remarks go nowhere. A model that
/// is built many times would repeat them.
class Silence : mlir::ScopedDiagnosticHandler {
public:
  explicit Silence(mlir::MLIRContext *context, bool hidesErrors = false);
};

class Requantizer {
public:
  /// Keeps a copy of `floatModel`.
  Requantizer(mlir::ModuleOp floatModel, Recipe recipe,
              const CalibratePassOptions &options, CalibrationSession &session);

  mlir::MLIRContext *getContext() const { return getFloatModel().getContext(); }
  mlir::ModuleOp getFloatModel() const { return *floatModel; }

  /// For what the data shows about ranges.
  Recipe &getRecipe() { return recipe; }

  /// Takes `module`, which is like the float model, to one whose observers have
  /// their final ranges. If asked, also gives the float model in the scales
  /// that the refinements chose.
  mlir::LogicalResult calibrate(mlir::ModuleOp module, const RepairPlan &plan,
                                Module *rescaled = nullptr,
                                RangeAudit *audit = nullptr);

  /// Calibrates a copy of the model, without warnings. Null after an error.
  Module calibrateCopy(const RepairPlan &plan, Module *rescaled = nullptr);
  /// The result of `calibrateCopy`, converted to Q/DQ.
  Module quantizeCopy(const RepairPlan &plan, Module *rescaled = nullptr);

  /// In the order of the graph.
  std::vector<Rule> makeRules(const RepairPlan &plan) const;

private:
  Module floatModel;
  Recipe recipe;
  const CalibratePassOptions &options;
  CalibrationSession &session;
};

/// Runs `--qopt-convert`.
mlir::LogicalResult convert(mlir::ModuleOp module);

} // namespace qopt

#endif // QOPT_REPAIR_REQUANTIZER_H
