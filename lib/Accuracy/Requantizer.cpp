#include "Accuracy/Requantizer.h"

#include "Dialect/Diagnostics.h"
#include "qopt/Pipelines.h"

using namespace mlir;

namespace qopt {

LogicalResult Requantizer::write(ScratchFile &file, StringRef contents) {
  return report(floatModel.getContext(), file.write(contents));
}

Requantizer::Module Requantizer::run(const AnnotatePassOptions &annotation,
                                     const CalibratePassOptions &calibration) {
  Module module = floatModel.clone();
  PassManager passes(floatModel.getContext());
  buildQuantizePipeline(passes, {annotation, calibration});
  return succeeded(passes.run(*module)) ? std::move(module) : nullptr;
}

Requantizer::Module Requantizer::quantizeAsGiven() {
  if (failed(write(statisticsFile, "")))
    return nullptr;
  CalibratePassOptions saving = calibrate;
  saving.saveStatistics = statisticsFile.getPath();
  return run(annotate, saving);
}

Requantizer::Module Requantizer::quantizeQuickly(StringRef recipe) {
  if (failed(write(recipeFile, recipe)))
    return nullptr;
  AnnotatePassOptions annotation{.recipe = recipeFile.getPath()};
  // The first run gave the warnings, and the last will give them again.
  bool showsErrors = false;
  ScopedDiagnosticHandler quiet(
      floatModel.getContext(), [&](Diagnostic &diagnostic) {
        return failure(showsErrors &&
                       diagnostic.getSeverity() == DiagnosticSeverity::Error);
      });
  if (Module module = run(annotation, {.statistics = {statisticsFile.getPath()},
                                       .threads = calibrate.threads}))
    return module;

  // A layer in float can expose a value that was never observed.
  showsErrors = true;
  CalibratePassOptions unsaved = calibrate;
  unsaved.saveStatistics.clear();
  return run(annotation, unsaved);
}

Requantizer::Module Requantizer::quantizeAfresh(StringRef recipe) {
  if (failed(write(recipeFile, recipe)))
    return nullptr;
  return run({.recipe = recipeFile.getPath()}, calibrate);
}

} // namespace qopt
