// Quantizes one float model again and again, with different layers in float.

#ifndef QOPT_ACCURACY_REQUANTIZER_H
#define QOPT_ACCURACY_REQUANTIZER_H

#include "Support/ScratchFile.h"
#include "qopt/Transforms/Passes.h"

#include "mlir/IR/BuiltinOps.h"

namespace qopt {

/// Each method returns null after an error.
class Requantizer {
public:
  using Module = mlir::OwningOpRef<mlir::ModuleOp>;

  Requantizer(mlir::ModuleOp floatModel, AnnotatePassOptions annotate,
              CalibratePassOptions calibrate)
      : floatModel(floatModel), annotate(std::move(annotate)),
        calibrate(std::move(calibrate)) {}

  /// With the options as they are. Comes first, and keeps the statistics.
  Module quantizeAsGiven();
  /// With this recipe, from the kept statistics if they suffice.
  Module quantizeQuickly(llvm::StringRef recipe);
  /// Exactly as a user would with this recipe.
  Module quantizeAfresh(llvm::StringRef recipe);

private:
  mlir::LogicalResult write(ScratchFile &file, llvm::StringRef contents);
  Module run(const AnnotatePassOptions &annotation,
             const CalibratePassOptions &calibration);

  mlir::ModuleOp floatModel;
  AnnotatePassOptions annotate;
  CalibratePassOptions calibrate;
  ScratchFile recipeFile, statisticsFile;
};

} // namespace qopt

#endif // QOPT_ACCURACY_REQUANTIZER_H
