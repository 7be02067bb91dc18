#include "Commands.h"

#include "Analysis/Dataflow.h"
#include "Budget.h"
#include "Console.h"
#include "Data/ResultWriter.h"
#include "Dialect/Annotations.h"
#include "Execution/Engine.h"
#include "PassOptions.h"
#include "Pipelines/Quantize.h"
#include "Ranks.h"
#include "Report/Explain.h"
#include "Support/Error.h"
#include "Support/OutputFile.h"
#include "qopt/Export.h"
#include "qopt/Pipelines/ModelFile.h"

#include "llvm/Config/llvm-config.h"

using namespace mlir;

namespace qopt::driver {

AnnotatePassOptions getAnnotateOptions(const Arguments &arguments) {
  return {.recipe = arguments.recipe,
          .method = arguments.method,
          .dynamic = arguments.dynamic,
          .effort = arguments.effort};
}

CalibratePassOptions getCalibrateOptions(const Arguments &arguments) {
  const PhotoOptions &photos = arguments.photos;
  return {.data = arguments.data,
          .preset = photos.preset,
          .resize = photos.resize,
          .crop = photos.crop,
          .mean = llvm::to_vector(photos.mean),
          .deviation = llvm::to_vector(photos.deviation),
          .statistics = llvm::to_vector(arguments.statistics),
          .saveStatistics = arguments.saveStatistics,
          .threads = arguments.threads};
}

static LogicalResult quantize(ModuleOp module, const Arguments &arguments,
                              Communicator &ranks) {
  PassManager passes(module.getContext());
  buildQuantizePipeline(
      passes, {getAnnotateOptions(arguments), getCalibrateOptions(arguments)},
      ranks);
  return passes.run(module);
}

bool importModel(const Arguments &arguments) {
  Console console;
  OwningOpRef<ModuleOp> module = console.load(arguments);
  PassManager passes(console.getContext());
  passes.addPass(createPreparePass());
  // Making an engine checks that the model can run.
  return module && succeeded(passes.run(*module)) &&
         Engine::create(*module, {.reference = true}) &&
         succeeded(writeModel(*module, arguments.output));
}

static bool checkStrict(const Explanation &explanation, Console &console) {
  bool passes = true;
  for (const OpExplanation &op : explanation.ops)
    if (op.role == Role::Contraction && !op.isInteger && !op.isRequested)
      passes =
          console.check(makeError("--strict: {0} '{1}' is left in float: {2}",
                                  op.kind, op.name, op.floatReason));
  return passes;
}

static bool quantizeOnRank(const Arguments &given, Console &console,
                           Communicator &ranks) {
  OwningOpRef<ModuleOp> module = console.load(given);
  Arguments arguments = given;
  PendingFile statistics;
  if (!module || (ranks.isRoot() && !console.check(statistics.redirect(
                                        arguments.saveStatistics))))
    return false;
  int64_t bytesBefore = countWeightBytes(*module);
  auto save = [&](ModuleOp quantized) {
    FailureOr<Explanation> explanation = explain(quantized);
    if (failed(explanation) ||
        (arguments.strict && !checkStrict(*explanation, console)) ||
        failed(writeModel(quantized, arguments.output)) ||
        !console.check(statistics.commit()))
      return false;
    printSummary(*explanation, bytesBefore, countWeightBytes(quantized),
                 arguments.output == "-" ? llvm::errs() : llvm::outs());
    return true;
  };
  if (arguments.minSqnr || arguments.maxDrop)
    return ranks.getSize() == 1
               ? quantizeToBudget(arguments, console, *module, save)
               : console.check(makeError("a budget is met by timing one "
                                         "machine; run it without mpirun"));
  return succeeded(quantize(*module, arguments, ranks)) &&
         console.check(ranks.agree(llvm::Error::success())) &&
         (!ranks.isRoot() || save(*module));
}

bool quantizeModel(const Arguments &arguments) {
  return runOnRanks(arguments, quantizeOnRank);
}

static bool isFloatModel(ModuleOp module) {
  return !module->hasAttr(attr::target) &&
         !containsOp<ObserveOp, FakeQuantOp, QuantizeOp, DequantizeOp>(module);
}

/// Takes a float model as far towards `quantize`'s result as the arguments
/// allow.
static LogicalResult planQuantization(ModuleOp module,
                                      const Arguments &arguments) {
  if (!arguments.data.empty() || !arguments.statistics.empty()) {
    Communicator alone;
    return quantize(module, arguments, alone);
  }
  PassManager passes(module.getContext());
  passes.addPass(createPreparePass());
  passes.addPass(createAnnotatePass(getAnnotateOptions(arguments)));
  passes.addPass(createInsertObserversPass());
  return passes.run(module);
}

bool explainModel(const Arguments &arguments) {
  Console console;
  OwningOpRef<ModuleOp> module = console.load(arguments);
  if (!module)
    return false;
  if (isFloatModel(*module)) {
    if (failed(planQuantization(*module, arguments)))
      return false;
  } else if (!arguments.recipe.empty() || !arguments.data.empty() ||
             arguments.tunesCalibration()) {
    return console.check(
        makeError("the model is already quantized, so a "
                  "recipe, a method or data would change nothing"));
  }
  FailureOr<Explanation> explanation = explain(*module);
  if (succeeded(explanation))
    (arguments.json ? printAsJson : printAsTable)(*explanation, llvm::outs());
  return succeeded(explanation);
}

bool exportModel(const Arguments &arguments) {
  Console console;
  OwningOpRef<ModuleOp> module = console.load(arguments);
  return module && succeeded(exportOnnx(*module, arguments.output));
}

bool runModel(const Arguments &arguments) {
  Console console;
  std::unique_ptr<Runner> engine = console.open(arguments);
  std::unique_ptr<SampleReader> samples =
      engine ? engine->openSamples(arguments.data, arguments.photos) : nullptr;
  if (!samples)
    return false;
  auto names = llvm::map_to_vector(engine->getSignature().outputs,
                                   [](const Port &port) { return port.name; });
  std::unique_ptr<ResultWriter> writer;
  return console.check(
             ResultWriter::create(arguments.output, names).moveInto(writer)) &&
         succeeded(engine->runAll(*samples, "running",
                                  [&](ArrayRef<Tensor> outputs) {
                                    return writer->append(outputs);
                                  })) &&
         console.check(writer->finish(samples->isSingleRun()));
}

std::string listTargets() {
  std::string names = "host";
  for (const Target &target : getTargets())
    names += ("," + target.name).str();
  return names;
}

std::string describeBuild() {
  return ("LLVM " LLVM_VERSION_STRING ", host target " +
          llvm::cantFail(findTarget("host")).name)
      .str();
}

} // namespace qopt::driver
