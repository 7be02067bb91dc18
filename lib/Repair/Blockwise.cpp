#include "Repair/Blockwise.h"

#include "Quantize/Blocks/Blocks.h"
#include "Repair/CheckSet.h"
#include "Repair/Summary.h"

#include "mlir/IR/IRMapping.h"

using namespace mlir;

namespace qopt {

/// In nats. A model that is further from float answers noticeably worse.
static constexpr double maxDivergence = 0.25;

/// What has no blocks gets dynamic scales, unless the recipe gives it ranges.
static LogicalResult quantizeRest(ModuleOp module, Recipe recipe,
                                  const RepairOptions &options,
                                  const StatePorts &states) {
  bool needsData = recipe.activations.statesStaticRange();
  recipe.activations.dynamic = recipe.activations.dynamic.value_or(!needsData);
  recipe.roundsCache = recipe.weights.isBlockwise = false;
  for (Rule &rule : recipe.rules) {
    rule.settings.weights.isBlockwise = false;
    needsData |= rule.settings.activations.statesStaticRange();
  }
  CalibratePassOptions calibration = options.calibrate;
  if (!needsData)
    calibration = {.saveStatistics = calibration.saveStatistics};
  Communicator alone;
  CalibrationSession session{.ranks = alone,
                             .samples = needsData ? options.samples : nullptr,
                             .states = states};
  Requantizer requantizer(module, std::move(recipe), calibration, session);
  return failed(requantizer.calibrate(module, {})) ? failure()
                                                   : convert(module);
}

/// Gives as many of the samples their outputs as there is room for.
static LogicalResult addOutputs(ModuleOp floatModel,
                                const ExecutableOptions &engine,
                                std::vector<Sample> &samples) {
  constexpr size_t room = 256 << 20, minRuns = 2;
  FailureOr<Executable> model = Executable::create(floatModel, engine);
  size_t bytes = 0, runs = 0;
  for (; runs < samples.size() && (runs < minRuns || bytes < room); ++runs) {
    Sample &sample = samples[runs];
    if (failed(model) || failed(model->run(sample.inputs, sample.expected)))
      return failure();
    bytes += sample.countBytes();
  }
  samples.resize(runs);
  return success();
}

static LogicalResult judge(const Verdict &verdict, Location nowhere) {
  for (const OutputVerdict &output : verdict.outputs) {
    if (!output.isFinite)
      return emitError(nowhere, "the output '")
             << output.name
             << "' has NaN or infinity where the float model has none";
    if (output.divergence ? output.divergence->getMean() <= maxDivergence
                          : output.isSound())
      continue;
    std::string shortfall =
        output.divergence
            ? llvm::formatv("the output '{0}' has a KL divergence of {1:F2}, "
                            "which is above {2:F2}",
                            output.name, output.divergence->getMean(),
                            maxDivergence)
            : describeShortfall(output);
    emitWarning(nowhere, shortfall)
        << "; repair leaves block-wise weights as they were asked for, so "
           "give them more bits or smaller blocks";
  }
  return success();
}

FailureOr<Outcome> quantizeBlockwise(ModuleOp module, Recipe recipe,
                                     const RepairOptions &options,
                                     const StatePorts &states) {
  Location nowhere = UnknownLoc::get(module.getContext());
  if (options.budget || options.keepsObservers)
    return emitError(nowhere, "block-wise weights and a rounded cache go with "
                              "neither a budget nor training");
  if (options.samples && (options.samples->count <= 0 || !options.samples->get))
    return emitError(nowhere, "there are no samples to calibrate on");
  // The ops that these rules name are about to become others.
  recipe.warnOfIdleRules(module);
  recipe.hasWarnedOfRules = true;

  IRMapping copies;
  Module floatModel = copyForOneUse(module, copies);
  const CalibratePassOptions &calibration = options.calibrate;
  CheckSet runs;
  BlockData data{calibration.data,
                 getPhotoOptions(calibration),
                 options.samples,
                 states,
                 calibration.threads,
                 [&](ArrayRef<Tensor> inputs) { runs.add(inputs, {}); }};
  if (failed(quantizeBlocks(module, recipe, data)) ||
      failed(quantizeRest(module, std::move(recipe), options, states)))
    return failure();
  Outcome outcome{.weights = options.weights};
  if (data.empty())
    return outcome;

  ExecutableOptions engine{.threads = calibration.threads};
  std::vector<Sample> samples = runs.takeSamples();
  auto carried = llvm::map_to_vector(
      states, [](const StatePort &state) -> size_t { return state.output; });
  llvm::sort(carried);
  if (failed(addOutputs(*floatModel, engine, samples)))
    return failure();
  FailureOr<Verdict> verdict =
      Checker(std::move(samples), engine, carried).check(module);
  if (failed(verdict) || failed(judge(*verdict, nowhere)))
    return failure();
  outcome.verdict = std::move(*verdict);
  return outcome;
}

} // namespace qopt
