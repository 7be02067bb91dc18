#include "Accuracy/Requantizer.h"

#include "Support/OutputFile.h"
#include "qopt/Pipelines.h"

#include "llvm/Support/FileSystem.h"

using namespace mlir;

namespace qopt {

LogicalResult Requantizer::write(ScratchFile &file, StringRef contents) {
  std::error_code code;
  if (file.path.empty()) {
    code = llvm::sys::fs::createTemporaryFile("qopt", "tmp", file.path);
    if (!code)
      file.remover.emplace(file.path);
  }
  llvm::Error error = code ? llvm::errorCodeToError(code)
                           : writeFile(file.path, [&](raw_ostream &stream) {
                               stream << contents;
                               return llvm::Error::success();
                             });
  if (!error)
    return success();
  return emitError(UnknownLoc::get(floatModel.getContext()),
                   "cannot make a temporary file: ")
         << llvm::toString(std::move(error));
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
  saving.saveStatistics = statisticsFile.path.str();
  return run(annotate, saving);
}

Requantizer::Module Requantizer::quantizeQuickly(StringRef recipe) {
  if (failed(write(recipeFile, recipe)))
    return nullptr;
  AnnotatePassOptions annotation{.recipe = recipeFile.path.str().str()};
  // The first run gave the warnings, and the last will give them again.
  bool showsErrors = false;
  ScopedDiagnosticHandler quiet(
      floatModel.getContext(), [&](Diagnostic &diagnostic) {
        return failure(showsErrors &&
                       diagnostic.getSeverity() == DiagnosticSeverity::Error);
      });
  if (Module module =
          run(annotation, {.statistics = {statisticsFile.path.str().str()},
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
  return run({.recipe = recipeFile.path.str().str()}, calibrate);
}

} // namespace qopt
