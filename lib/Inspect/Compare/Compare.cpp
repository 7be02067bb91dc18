#include "Inspect/Compare/Compare.h"

#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"

using namespace mlir;

namespace qopt {

static bool hasBlocks(ModuleOp module) {
  return containsOp<BlockMatMulOp, BlockGatherOp>(module);
}

/// Runs both models on the data, and returns the samples that were kept.
static FailureOr<std::vector<Sample>>
measure(ModuleOp floatModel, ModuleOp quantized,
        const EvaluationOptions &options, Detail detail, Comparison &result) {
  std::unique_ptr<Engine> floats = Engine::create(floatModel, options.engine);
  std::unique_ptr<Engine> codes =
      floats ? Engine::create(quantized, options.engine) : nullptr;
  if (!codes)
    return failure();
  MLIRContext *context = floatModel.getContext();
  result.outputs = floats->getSignature().outputs;
  for (auto [number, port] : llvm::enumerate(result.outputs))
    if (holdsLogits(port))
      result.divergences[number] = {};
  for (const StatePort &state : options.states)
    result.carried.insert(state.output);
  // Tracing errors to layers can afford only a few samples.
  Room room{size_t{32} << 20, hasBlocks(quantized) ? 1U : 16U};
  auto samples =
      collectSamples(context, *floats, options, room, [&](Sample &sample) {
        return addToScore(context, *codes, sample, result.score,
                          [&](ArrayRef<Tensor> found) {
                            for (auto &[output, sum] : result.divergences)
                              sum.add(sample.expected[output], found[output]);
                          });
      });
  if (failed(samples) || detail == Detail::Summary)
    return samples;

  auto floatKernels = timeKernels(*floats, samples->front());
  auto kernels = timeKernels(*codes, samples->front());
  FailureOr<Explanation> explanation = explain(quantized);
  if (failed(floatKernels) || failed(kernels) || failed(explanation))
    return failure();
  result.explanation = std::move(*explanation);
  result.kernels = std::move(*kernels);
  result.floatMilliseconds = sumMilliseconds(*floatKernels);
  result.target = codes->getTarget().name;
  result.threads = codes->getThreadPool().size();
  return samples;
}

FailureOr<Comparison> compare(ModuleOp floatModel, ModuleOp quantized,
                              const EvaluationOptions &options, Detail detail) {
  Location nowhere = UnknownLoc::get(floatModel.getContext());
  Comparison result;
  auto samples = measure(floatModel, quantized, options, detail, result);
  if (failed(samples))
    return failure();
  if (quantized->hasAttr(attr::target)) {
    emitWarning(nowhere, "the layers of a fused model cannot be ranked; give "
                         "the model as it was before fusion");
    return result;
  }
  if (hasBlocks(quantized)) {
    emitRemark(nowhere, "layers with block-wise weights are not ranked");
    return result;
  }
  FailureOr<Attribution> attribution =
      attributeError(floatModel, quantized, *samples, {options.engine});
  if (failed(attribution))
    return failure();
  result.attribution = std::move(*attribution);

  // Below this a difference may be float rounding.
  constexpr double floatSqnr = 100, negligible = 6;
  double unexplained = toSqnr(result.attribution.unexplainedNoise);
  if (result.attribution.layers.empty())
    emitWarning(nowhere, "the second model rounds nothing, so there are no "
                         "layers to rank; the float model comes first");
  else if (unexplained <
           std::min(result.score.getSqnr() + negligible, floatSqnr))
    emitWarning(nowhere) << llvm::formatv(
        "the ranking misses part of the error: with every rounding undone, the "
        "SQNR is still only {0:F1} dB",
        unexplained);
  return result;
}

} // namespace qopt
