#include "Commands.h"

#include "Base/Data/ResultWriter.h"
#include "Base/Support/Error.h"
#include "Compile/Jit/Engine.h"
#include "Console.h"
#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Rewrite/RunPasses.h"
#include "Quantize.h"
#include "Quantize/Annotate/Annotate.h"
#include "qopt/Export.h"
#include "qopt/Pipelines/ModelFile.h"
#include "qopt/Reports.h"

#include "llvm/Config/llvm-config.h"

using namespace mlir;

namespace qopt::driver {

bool importModel(const Arguments &arguments) {
  Console console;
  OwningOpRef<ModuleOp> module = console.load(arguments);
  PassManager passes(console.getContext());
  passes.addPass(createPreparePass());
  // Making an engine checks that the model can run.
  return module && succeeded(qopt::runPasses(passes, *module)) &&
         Engine::create(*module, {.reference = true}) &&
         succeeded(writeModel(*module, arguments.output));
}

static bool isFloatModel(ModuleOp module) {
  return !module->hasAttr(attr::target) &&
         !containsOp<ObserveOp, FakeQuantOp, QuantizeOp, DequantizeOp,
                     BlockMatMulOp, BlockGatherOp>(module);
}

/// Takes a float model as far towards `quantize`'s result as the arguments
/// allow.
static LogicalResult planQuantization(ModuleOp module,
                                      const Arguments &arguments) {
  RepairOptions options = getRepairOptions(arguments);
  FailureOr<Recipe> recipe = loadRecipe(options.annotate, module);
  if (failed(recipe))
    return failure();
  if (!arguments.data.empty() || !arguments.statistics.empty() ||
      !arguments.weights.empty() || recipe->usesBlocks()) {
    Communicator alone;
    return quantize(module, options, alone);
  }
  PassManager passes(module.getContext());
  passes.addPass(createPreparePass());
  passes.addPass(createAnnotatePass(options.annotate));
  passes.addPass(createInsertObserversPass());
  return qopt::runPasses(passes, module);
}

std::string formatReport(const Report &report, const Arguments &arguments) {
  if (!arguments.json)
    return report.text;
  StringRef object = StringRef(report.json).rtrim();
  std::string text =
      llvm::formatv("{0}", llvm::json::Value(llvm::json::fixUTF8(report.text)));
  return (object.drop_back().rtrim() + ",\"text\":" + text + "}\n").str();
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
  FailureOr<Report> report = qopt::explainModel(*module);
  if (succeeded(report))
    llvm::outs() << formatReport(*report, arguments);
  return succeeded(report);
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
  if (!console.check(
          ResultWriter::create(arguments.output, names).moveInto(writer)))
    return false;
  // NumPy has no bfloat16, and a float holds each of its values.
  for (auto [number, half] :
       llvm::enumerate(engine->getSignature().outputHalves))
    if (half == runtime::Half::Float16)
      writer->narrowToFloat16(number);
  return succeeded(engine->runAll(*samples, "running",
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
