#include "Repair/Check.h"

#include "Compile/Jit/Engine.h"
#include "Compile/Jit/Progress.h"
#include "Repair/Requantizer.h"

using namespace mlir;

namespace qopt {

/// In multiply-adds. Work is counted and not timed, so that the result repeats.
static constexpr double checkWork = 1e11;
static constexpr size_t minRuns = 8;

bool Verdict::isSound() const {
  return llvm::all_of(outputs, std::mem_fn(&OutputVerdict::isSound));
}

double Verdict::getLowestSqnr() const {
  double lowest = INFINITY;
  for (const OutputVerdict &output : outputs)
    lowest =
        std::min({lowest, output.sqnr.value_or(INFINITY), output.varyingSqnr});
  return lowest;
}

double Verdict::getGrade() const {
  // The lower floor leaves less room for other data to score worse.
  constexpr double margin = 2;
  double lowest = INFINITY;
  for (const OutputVerdict &output : outputs)
    lowest = std::min(
        {lowest, output.sqnr.value_or(INFINITY),
         floorSqnr + output.varyingSqnr - output.getVaryingFloor() - margin});
  return lowest;
}

static std::string describe(const OutputPart &part) {
  if (!part.axis)
    return "";
  ArrayRef<int64_t> indices = part.indices;
  std::string which =
      indices.size() == 1 ? llvm::formatv("index {0}", indices.front()).str()
      : indices.back() - indices.front() + 1 == std::ssize(indices)
          ? llvm::formatv("indices {0} to {1}", indices.front(), indices.back())
                .str()
          : llvm::formatv("{0} indices", indices.size()).str();
  return llvm::formatv("{0} of axis {1}", which, *part.axis);
}

static FailureOr<size_t> countAffordableRuns(Engine &engine,
                                             const Sample &sample) {
  double work = 1;
  RunHooks hooks;
  hooks.profile = [&](LaunchOp launch, double) {
    work += launch.getMultiplyAdds();
  };
  std::vector<Tensor> outputs;
  if (failed(engine.run(sample.inputs, outputs, hooks)))
    return failure();
  return std::max<size_t>(checkWork / work, minRuns);
}

FailureOr<Verdict> Checker::check(ModuleOp quantized) {
  Silence silence(quantized.getContext());
  std::unique_ptr<Engine> engine = Engine::create(quantized, engineOptions);
  if (!engine)
    return failure();
  if (parts.empty()) {
    FailureOr<size_t> runs = countAffordableRuns(*engine, samples.front());
    if (failed(runs))
      return failure();
    samples.resize(std::min(*runs, samples.size()));
    parts = findParts(samples);
    std::erase_if(parts, [&](const OutputPart &part) {
      return llvm::is_contained(unjudged, part.output);
    });
  }

  ArrayRef<Port> ports = engine->getSignature().outputs;
  std::vector<Power> powers(ports.size());
  std::vector<int64_t> mismatches(ports.size());
  std::vector<double> noises(parts.size());
  std::vector<Divergence> divergences(ports.size());
  std::vector<Tensor> found;
  auto checkRun = [&](int64_t number) {
    Sample &sample = samples[number];
    if (failed(engine->run(sample.inputs, found)))
      return failure();
    conformShapes(found, sample.expected);
    for (auto [output, was, is] : llvm::enumerate(sample.expected, found))
      if (was.getType() == ElementType::F32)
        powers[output] += Power::measure(was, is);
      else
        mismatches[output] += countMismatches(was, is);
    for (auto [port, divergence, was, is] :
         llvm::zip_equal(ports, divergences, sample.expected, found))
      if (holdsLogits(port))
        divergence.add(was, is);
    std::vector<double> shares = measureParts(parts, sample.expected, found);
    for (auto [noise, share] : llvm::zip_equal(noises, shares))
      noise += share;
    sample.noise = llvm::sum_of(shares);
    return success();
  };
  if (failed(runWithProgress(quantized.getContext(), "checking", samples.size(),
                             checkRun)))
    return failure();

  Verdict verdict{std::ssize(samples)};
  for (auto [port, power, divergence] :
       llvm::zip_equal(ports, powers, divergences)) {
    OutputVerdict &output =
        verdict.outputs.emplace_back(OutputVerdict{port.name});
    if (port.type == ElementType::F32)
      output.sqnr = toSqnr(power.getRelativeNoise());
    output.isFinite = std::isfinite(power.noise);
    if (holdsLogits(port))
      output.divergence = divergence;
  }
  for (auto [part, noise] : llvm::zip_equal(parts, noises)) {
    OutputVerdict &output = verdict.outputs[part.output];
    output.hasPeaks |= part.hasPeaks;
    if (part.labels > 0)
      output.agreement -=
          static_cast<double>(mismatches[part.output]) / part.labels;
    if (toSqnr(noise) < output.varyingSqnr) {
      output.varyingSqnr = toSqnr(noise);
      output.part = describe(part);
    }
  }
  for (size_t output : llvm::reverse(unjudged))
    verdict.outputs.erase(verdict.outputs.begin() + output);
  return verdict;
}

} // namespace qopt
