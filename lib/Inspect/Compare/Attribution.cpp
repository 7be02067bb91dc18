// A rounding's local error says little about its harm: the layers after it may
// ignore or magnify it. So each error is added, alone, to the unrounded twin
// and measured at the outputs. That is a run for each site, which is affordable
// on a few samples only; a survey of more samples chooses and weighs those.

#include "Inspect/Compare/Attribution.h"

#include "Compile/Jit/Progress.h"
#include "IR/Dialect/Annotations.h"
#include "Import/Prepare/Prepare.h"
#include "Inspect/Compare/GroupProbing.h"
#include "Inspect/Compare/Probes.h"

#include "llvm/ADT/MapVector.h"

#include <cmath>

using namespace mlir;

namespace qopt {
namespace {

/// Work is counted in multiply-adds, not timed, so that the results repeat.
constexpr double surveyWork = 3e11;
constexpr double probeWork = 6e11;
constexpr double workOfElement = 16;
constexpr double workOfLaunch = 2e4;
constexpr int64_t minSurveyedRuns = 8;
constexpr int64_t maxSurveyedRuns = 256;
constexpr int64_t maxProbedRuns = 32;
/// The worst sites, one in this many, get this many times the runs.
constexpr int64_t refinement = 6;
constexpr size_t minGroupProbes = 48;
/// Stands for the noise of a site that drives the outputs to NaN or infinity.
constexpr double maxNoise = 1e30;

FailureOr<func::FuncOp> prepareEntry(ModuleOp module) {
  if (failed(prepare(module)))
    return failure();
  nameAnonymousOps(module);
  return findEntry(module);
}

double sumSquares(const Tensor &tensor) {
  return Power::measure(tensor, tensor).signal;
}

struct SurveyedSample {
  const Sample *sample = nullptr;
  /// How many of all the samples it stands for.
  double weight = 1;
  /// False if it was chosen for its error, which would skew a histogram.
  bool isTypical = true;
};

/// A few samples often carry most of the error, so a quarter of `count` goes to
/// the worst. The others are evenly spaced.
std::vector<SurveyedSample> chooseSamples(ArrayRef<Sample> all, size_t count) {
  auto others = llvm::to_vector(llvm::make_pointer_range(all));
  std::vector<SurveyedSample> chosen;
  size_t worstCount = all.size() > count ? count / 4 : 0;
  while (chosen.size() < worstCount) {
    auto *worst = std::ranges::max_element(others, {}, &Sample::noise);
    chosen.push_back({*worst, 1, false});
    others.erase(worst);
  }
  count = std::min(count - worstCount, others.size());
  for (size_t number = 0; number < count; ++number)
    chosen.push_back({others[number * others.size() / count],
                      static_cast<double>(others.size()) / count});
  return chosen;
}

class Attributor {
public:
  Attributor(func::FuncOp function, LayerGraph layers,
             std::vector<Original> recovered, const AttributionOptions &options)
      : function(function), options(options), graph(std::move(layers)),
        originals(std::move(recovered)), energies(graph.sites.size()),
        dynamicEnergies(graph.sites.size()), noises(graph.sites.size()),
        soFar(graph.layers.size()) {}

  FailureOr<Attribution> run(ArrayRef<Sample> all) {
    ProbeBuilder builder(function, graph, originals);
    survey = Engine::create(*builder.buildSurvey(), options.engine);
    if (!options.isQuick)
      tapped = Engine::create(*builder.buildTapped(), options.engine);
    if (!survey || (!options.isQuick && !tapped) || failed(planSurvey(all)) ||
        failed(surveyAll()))
      return failure();
    tapped.reset();
    disturbed = Engine::create(*builder.buildDisturbed(), options.engine);
    if (!disturbed)
      return failure();

    auto sites = llvm::to_vector(llvm::seq(graph.sites.size()));
    size_t affordable = getEffort() * probeWork / workOfRun;
    if (size_t probes = std::max(affordable, minGroupProbes);
        options.isQuick && probes < sites.size()) {
      if (failed(probeGroups(probes, all.size())))
        return failure();
      return summarize(1);
    }
    int64_t runs =
        std::clamp<int64_t>(affordable / sites.size(), 1, maxProbedRuns);
    if (failed(probe(sites, runs)))
      return failure();
    if (runs < std::min(maxProbedRuns, std::ssize(samples))) {
      llvm::sort(sites, [&](size_t lhs, size_t rhs) {
        return std::pair(-noises[lhs], lhs) < std::pair(-noises[rhs], rhs);
      });
      sites.truncate(llvm::divideCeil(sites.size(), refinement));
      if (failed(probe(sites, runs * refinement)))
        return failure();
    }
    return summarize(std::min(runs, std::ssize(samples)));
  }

private:
  double getEffort() const { return options.isQuick ? 0.25 : 1; }

  LogicalResult planSurvey(ArrayRef<Sample> all) {
    // The survey does each contraction twice.
    RunHooks hooks;
    hooks.profile = [&](LaunchOp launch, double) {
      workOfRun += (launch.getMultiplyAdds() + workOfLaunch) / 2;
    };
    if (failed(survey->run(all.front().inputs, exposed, hooks)))
      return failure();
    for (const Tensor &tensor : exposed)
      workOfRun += workOfElement * tensor.size();
    samples = chooseSamples(
        all,
        std::clamp<double>(getEffort() * surveyWork / (2 * workOfRun),
                           getEffort() * minSurveyedRuns, maxSurveyedRuns));
    signals.resize(all.front().expected.size());
    unexplained.resize(signals.size());
    for (const Sample &sample : all) {
      meanNoise += std::min(sample.noise, maxNoise) / all.size();
      for (auto [signal, output] : llvm::zip(signals, sample.expected))
        signal += sumSquares(output);
    }
    return success();
  }

  /// Turns what the survey exposed of a site into the error that arises there.
  Tensor &takeError(size_t site) {
    Tensor &tensor = exposed[site];
    if (!graph.sites[site].isWeight())
      keepRoundingError(tensor, graph.sites[site].getGrid());
    else if (!originals[site].weightError)
      llvm::fill(tensor.getBytes(), 0);
    return tensor;
  }

  LogicalResult surveyAll() {
    std::vector<Tensor> results;
    auto surveyOne = [&](int64_t number) {
      auto [sample, weight, isTypical] = samples[number];
      ArrayRef<Tensor> inputs = sample->inputs;
      if (failed(survey->run(inputs, exposed)) ||
          (tapped && failed(tapped->run(inputs, results))))
        return failure();
      conformShapes(results, ArrayRef(exposed).take_back(results.size()));
      for (auto [power, exact, result] : llvm::zip(
               soFar, ArrayRef(exposed).take_back(results.size()), results)) {
        Power found = Power::measure(exact, result);
        power += {weight * found.signal, weight * found.noise};
      }
      for (auto [index, site] : llvm::enumerate(graph.sites)) {
        if (tapped && isTypical && !site.isWeight())
          originals[index].tally.add(exposed[index], site.getGrid());
        if (site.isFactor && !site.group.isDynamic)
          dynamicEnergies[index] +=
              estimateDynamicError(exposed[index], site.hasRows);
        energies[index].push_back(sumSquares(takeError(index)));
      }
      return success();
    };
    return runWithProgress(function.getContext(), "surveying the layers",
                           samples.size(), surveyOne);
  }

  /// The samples to probe a site on, with weights by which their noise adds up
  /// to that of all. They are drawn in proportion to the site's own error and
  /// to the model's, which catches the rare one that is clipped or touchy.
  llvm::MapVector<size_t, double> drawSamples(size_t site, int64_t runs) const {
    std::vector<double> odds;
    for (auto [surveyed, energy] : llvm::zip_equal(samples, energies[site]))
      odds.push_back(
          surveyed.weight * energy *
          (std::min(surveyed.sample->noise, maxNoise) + meanNoise / 4));
    llvm::MapVector<size_t, double> weights;
    double total = llvm::sum_of(odds), reached = 0;
    int64_t drawn = 0;
    for (auto [number, surveyed, share] : llvm::enumerate(samples, odds)) {
      reached += share;
      if (!(share > 0))
        continue;
      if (runs >= std::ssize(samples))
        weights[number] = surveyed.weight;
      else
        for (; (drawn + 0.5) * total < reached * runs; ++drawn)
          weights[number] += surveyed.weight * total / (share * runs);
    }
    return weights;
  }

  /// The mean over the outputs of their noise, each as a share of its signal in
  /// all the samples.
  double measureNoise(ArrayRef<Tensor> exact, ArrayRef<Tensor> found) const {
    if (!options.parts.empty())
      return std::min(llvm::sum_of(measureParts(options.parts, exact, found)),
                      maxNoise);
    double noise = 0;
    for (auto [signal, before, after] : llvm::zip_equal(signals, exact, found))
      if (signal > 0)
        noise += Power::measure(before, after).noise / signal;
    auto counted =
        llvm::count_if(signals, [](double each) { return each > 0; });
    return std::min(counted ? noise / counted : 0, maxNoise);
  }

  /// Makes `current` the sample that the twin runs on.
  LogicalResult load(size_t current) {
    const Sample &sample = *samples[current].sample;
    if (failed(survey->run(sample.inputs, exposed)))
      return failure();
    inputs = sample.inputs;
    for (auto [site, like] : llvm::zip(graph.sites, exposed))
      inputs.push_back(site.isNested()
                           ? Tensor(ElementType::Bool, {})
                           : Tensor(like.getType(), like.getShape()));
    if (failed(disturbed->run(inputs, undisturbed)))
      return failure();
    conformShapes(undisturbed, sample.expected);
    for (auto [power, exact, found] :
         llvm::zip_equal(unexplained, sample.expected, undisturbed))
      power += Power::measure(exact, found);
    return success();
  }

  /// Runs the twin with the errors of `sites`, which have been taken.
  std::optional<double> disturb(ArrayRef<size_t> sites) {
    auto swapErrors = [&] {
      for (size_t site : sites) {
        Tensor &input = inputs[inputs.size() - graph.sites.size() + site];
        if (graph.sites[site].isNested())
          input.getBytes()[0] ^= 1;
        else
          std::swap(input, exposed[site]);
      }
    };
    swapErrors();
    LogicalResult result = disturbed->run(inputs, outputs);
    swapErrors();
    if (failed(result))
      return std::nullopt;
    conformShapes(outputs, undisturbed);
    return measureNoise(undisturbed, outputs);
  }

  /// On the worst sample alone, which stands for all `count`.
  LogicalResult probeGroups(size_t probes, size_t count) {
    auto worst = std::ranges::max_element(
        samples, {}, [](SurveyedSample each) { return each.sample->noise; });
    if (failed(load(worst - samples.begin())))
      return failure();
    std::map<std::array<int64_t, 4>, size_t> kinds;
    std::vector<Suspect> suspects;
    for (auto [number, site] : llvm::enumerate(graph.sites)) {
      size_t result = graph.sites.size() + site.layer;
      double signal = sumSquares(exposed[site.isWeight() ? result : number]);
      double error = sumSquares(takeError(number));
      std::array<int64_t, 4> kind = {
          site.isFactor + site.isSecondFactor - site.isWeight(),
          site.group.isDynamic, graph.layers[site.layer].depth,
          exposed[number].size()};
      suspects.push_back({kinds.try_emplace(kind, kinds.size()).first->second,
                          signal > 0 ? error / signal : 0});
    }
    std::optional<std::vector<double>> found =
        probeInGroups(suspects, probes,
                      [&](ArrayRef<size_t> sites) { return disturb(sites); });
    if (!found)
      return failure();
    double noise = std::min(worst->sample->noise, maxNoise);
    for (auto [site, share] : llvm::zip_equal(noises, *found))
      site = share * count * (noise > 0 ? meanNoise / noise : 1);
    return success();
  }

  LogicalResult probe(ArrayRef<size_t> sites, int64_t runs) {
    std::vector<std::tuple<size_t, size_t, double>> probes;
    for (size_t site : sites) {
      noises[site] = 0;
      for (auto [sample, weight] : drawSamples(site, runs))
        probes.emplace_back(sample, site, weight);
    }
    llvm::sort(probes);
    auto probeOne = [&](int64_t number) {
      auto [sample, site, weight] = probes[number];
      if ((number == 0 || sample != std::get<0>(probes[number - 1])) &&
          failed(load(sample)))
        return failure();
      takeError(site);
      std::optional<double> noise = disturb(site);
      noises[site] += weight * noise.value_or(0);
      return success(noise.has_value());
    };
    return runWithProgress(function.getContext(), "tracing errors",
                           probes.size(), probeOne);
  }

  Attribution summarize(int64_t probedRuns) {
    Attribution result{.surveyedRuns = std::ssize(samples),
                       .probedRuns = probedRuns};
    for (Power power : unexplained)
      result.unexplainedNoise =
          std::max(result.unexplainedNoise, power.getRelativeNoise());
    for (auto [layer, power, tensor] : llvm::zip_equal(
             graph.layers, soFar, ArrayRef(exposed).take_back(soFar.size())))
      result.layers.push_back(
          {layer, 0, 0, power.getRelativeNoise(), 0, tensor.size()});

    llvm::StringMap<size_t> observers;
    for (auto [number, site, original, noise] :
         llvm::enumerate(graph.sites, originals, noises)) {
      LayerError &layer = result.layers[site.layer];
      (site.isWeight() ? layer.weightNoise : layer.activationNoise) += noise;
      layer.clipped = std::max(layer.clipped, original.tally.getClippedShare());
      double energy = llvm::sum_of(energies[number]);
      result.sites.push_back(
          {site, site.isWeight(), noise,
           dynamicEnergies[number] < energy && !site.group.isDynamic
               ? dynamicEnergies[number] / energy
               : 1,
           original.evenShare, exposed[number].size()});
      auto [entry, isNew] =
          observers.try_emplace(site.group.name, observers.size());
      if (isNew)
        result.observers.push_back({site.group, site.isWeight(), site.layer,
                                    graph.members[site.group.name]});
      result.observers[entry->second].tally.merge(original.tally);
    }
    return result;
  }

  func::FuncOp function;
  const AttributionOptions &options;
  LayerGraph graph;
  std::vector<Original> originals;
  std::unique_ptr<Engine> survey, tapped, disturbed;
  std::vector<SurveyedSample> samples;
  double meanNoise = 0;
  double workOfRun = 1;

  /// For each output.
  std::vector<double> signals;
  std::vector<Power> unexplained;
  /// For each site and sample, the sum of squares of the local error.
  std::vector<std::vector<double>> energies;
  std::vector<double> dynamicEnergies;
  std::vector<double> noises;
  std::vector<Power> soFar;

  /// Of the current sample.
  std::vector<Tensor> exposed, inputs, undisturbed, outputs;
};

void warnOfUnmatched(ArrayRef<RoundingSite> sites,
                     ArrayRef<Original> originals) {
  SmallVector<Operation *> unmatched;
  for (auto [site, original] : llvm::zip_equal(sites, originals))
    if (site.isWeight() && !original.weightError)
      unmatched.push_back(site.op);
  if (!unmatched.empty())
    emitWarning(UnknownLoc::get(unmatched.front()->getContext()))
        << "the ranking leaves out the weights of " << unmatched.size()
        << " op(s) that the float model lacks in that name and shape, such as "
        << describe(unmatched.front());
}

} // namespace

FailureOr<Attribution> attributeError(ModuleOp floatModel, ModuleOp quantized,
                                      ArrayRef<Sample> samples,
                                      const AttributionOptions &options) {
  OwningOpRef<ModuleOp> floats = floatModel.clone(), codes = quantized.clone();
  FailureOr<func::FuncOp> floatFunction = prepareEntry(*floats);
  FailureOr<func::FuncOp> function = prepareEntry(*codes);
  if (failed(floatFunction) || failed(function))
    return failure();
  FailureOr<LayerGraph> graph = findLayers(*function);
  if (failed(graph))
    return failure();
  if (graph->sites.empty())
    return Attribution();
  std::vector<Original> originals =
      recoverOriginals(graph->sites, *floatFunction);
  warnOfUnmatched(graph->sites, originals);
  return Attributor(*function, std::move(*graph), std::move(originals), options)
      .run(samples);
}

} // namespace qopt
