// One attribution predicts the noise of any set of float layers, and one
// profile of each model predicts its time. So the search is over a single
// number, the gain in decibels to ask of the prediction, and only the few sets
// that it leads to are quantized and run.

#include "Accuracy/Budget.h"

#include "Accuracy/Attribution.h"
#include "Accuracy/Requantizer.h"
#include "Execution/Progress.h"
#include "Recipe/RecipeWriter.h"

#include <cmath>

using namespace mlir;

namespace qopt {
namespace {

constexpr size_t maxNarrowingTrials = 5;
constexpr size_t maxPruningTrials = 4;
/// Gains, in decibels.
constexpr double finestGain = 0.1, typicalGain = 3, largestGain = 400;

class Search {
public:
  Search(ModuleOp floatModel, const BudgetOptions &options)
      : floatModel(floatModel), context(floatModel.getContext()),
        options(options), isSqnr(options.budget.kind == Budget::Kind::MinSqnr),
        requantizer(floatModel, options.annotate, options.calibrate) {}

  FailureOr<BudgetResult> run() {
    if (failed(start()))
      return failure();
    // The check only ever accepts or rejects a set. After a rejection the
    // search goes on from a higher gain.
    double leastGain = 0;
    for (double raise = isSqnr ? 2 * finestGain : typicalGain;; raise *= 2) {
      FailureOr<LayerSet> floats = LayerSet();
      if (leastGain > 0 || getSlack(trials.at({})) < 0)
        floats = findCheapest(leastGain);
      if (failed(floats))
        return failure();
      if (getSlack(trials.at(*floats)) < 0)
        return giveUp(trials.at(*floats), *floats);

      BudgetResult result;
      Score check;
      if (failed(finish(*floats, result, check)))
        return failure();
      if (getSlack(check) >= 0)
        return result;
      if (failed(predict()))
        return failure();
      if (*floats == selector->getLargest())
        return giveUp(check, *floats);
      ++rejections;
      leastGain = std::max(leastGain, predictGain(*floats)) + raise +
                  (isSqnr ? std::min(-getSlack(check), largestGain) : 0);
    }
  }

private:
  InFlightDiagnostic emitError() const {
    return mlir::emitError(UnknownLoc::get(context));
  }

  /// How far `score` is on the good side of the budget.
  double getSlack(const Score &score) const {
    // A share times 100 may land just past a limit that it equals.
    constexpr double roundoff = 1e-9;
    return isSqnr
               ? score.getSqnr() - options.budget.limit
               : options.budget.limit + 100 * score.getDifference() + roundoff;
  }

  /// Less a margin, since other samples score a little differently.
  double getSafeSlack(const Score &score) const {
    constexpr double decibels = 0.2;
    return getSlack(score) - (isSqnr ? decibels : 0);
  }

  std::string describe(const Score &score) const {
    if (isSqnr)
      return llvm::formatv("an SQNR of {0:F1} dB", score.getSqnr());
    return llvm::formatv("a drop of {0:F2} points",
                         100 *
                             (score.getFloatAccuracy() - score.getAccuracy()));
  }

  std::string describeBudget() const {
    return llvm::formatv(isSqnr ? "--min-sqnr {0}" : "--max-drop {0}",
                         llvm::format("%g", options.budget.limit));
  }

  LogicalResult giveUp(const Score &best, const LayerSet &floats) const {
    return emitError() << "cannot meet " << describeBudget()
                       << ": the best reached is " << describe(best)
                       << ", with " << floats.size() << " of "
                       << attribution.layers.size() << " layers in float";
  }

  /// Runs `model` on `samples`, and times it if `kernels` is given.
  LogicalResult evaluate(ModuleOp model, MutableArrayRef<Sample> samples,
                         Score &score,
                         std::vector<KernelTime> *kernels = nullptr) const {
    std::unique_ptr<Engine> engine =
        model ? Engine::create(model, options.evaluation.engine) : nullptr;
    std::string activity = "trying model " + std::to_string(trials.size());
    if (!engine ||
        failed(runSteps(context, activity, samples.size(), [&](int64_t step) {
          return addToScore(context, *engine, samples[step], score);
        })))
      return failure();
    return kernels ? time(*engine, *kernels) : success();
  }

  LogicalResult time(Engine &engine, std::vector<KernelTime> &kernels) const {
    auto timed = timeKernels(engine, searched.front());
    if (succeeded(timed))
      kernels = std::move(*timed);
    return timed;
  }

  LogicalResult readSamples() {
    auto engine = Engine::create(floatModel, options.evaluation.engine);
    if (!engine)
      return failure();
    auto samples = collectSamples(context, *engine, options.evaluation);
    if (failed(samples))
      return failure();
    if (!isSqnr && samples->front().labels.empty())
      return emitError() << "--max-drop needs --labels, or photos in class "
                            "subfolders";
    if (samples->size() < 2)
      return emitError() << "a budget needs data for two runs at least: one to "
                            "search on and one to check on";
    // Data that is sorted by class still splits evenly.
    for (auto [number, sample] : llvm::enumerate(*samples))
      (number % 2 ? heldOut : searched).push_back(std::move(sample));
    return time(*engine, floatKernels);
  }

  LogicalResult start() {
    if (failed(readSamples()))
      return failure();
    baseline = requantizer.quantizeAsGiven();
    return evaluate(*baseline, searched, trials[{}], &baselineKernels);
  }

  /// Measures each layer's noise and cost, once.
  LogicalResult predict() {
    if (selector)
      return success();
    FailureOr<Attribution> found = attributeError(
        floatModel, *baseline, searched, options.evaluation.engine);
    if (failed(found))
      return failure();
    attribution = std::move(*found);

    llvm::StringMap<double> extraTimes;
    for (const KernelTime &kernel : floatKernels)
      extraTimes[kernel.name] += kernel.milliseconds;
    for (const KernelTime &kernel : baselineKernels)
      extraTimes[kernel.name] -= kernel.milliseconds;
    // No layer is free, or one that does not help could be chosen.
    constexpr double leastMilliseconds = 1e-5;
    std::vector<double> costs, harms(attribution.layers.size());
    for (const NoiseSource &source : attribution.sources)
      for (size_t owner : source.owners)
        harms[owner] += source.noise;
    // With no integer contraction left, the model would not be quantized.
    std::optional<size_t> reserved;
    for (auto [number, layer] : llvm::enumerate(attribution.layers)) {
      double cost = 0;
      for (const std::string &name : layer.opNames)
        cost += extraTimes.lookup(name);
      costs.push_back(std::max(cost, leastMilliseconds));
      if (layer.isContraction &&
          (!reserved || harms[number] < harms[*reserved]))
        reserved = number;
    }
    if (!reserved && !harms.empty())
      reserved = llvm::min_element(harms) - harms.begin();
    selector.emplace(attribution.sources, std::move(costs), reserved);
    return success();
  }

  double predictGain(const LayerSet &floats) const {
    double left = selector->predictNoise(floats);
    return left > 0 ? toSqnr(left / selector->predictNoise({})) : largestGain;
  }

  LayerSet select(double gain) const {
    if (gain >= largestGain)
      return selector->getLargest();
    return selector->select(selector->predictNoise({}) *
                            std::pow(10, -gain / 10));
  }

  FailureOr<std::string> writeRecipe(const LayerSet &floats,
                                     StringRef heading = "") const {
    RecipeEdit edit{heading.str(), options.annotate.method,
                    options.annotate.dynamic, options.annotate.effort};
    for (size_t number : floats) {
      const LayerError &layer = attribution.layers[number];
      LayerSet others = floats;
      others.erase(number);
      edit.floatOps.push_back(
          {layer.name, layer.kind,
           llvm::formatv("Worth about {0:F1} dB, for {1:F3} ms.",
                         predictGain(floats) - predictGain(others),
                         selector->getCost({number}))});
    }
    llvm::Expected<std::string> text =
        extendRecipe(options.annotate.recipe, edit);
    if (!text)
      return emitError() << llvm::toString(text.takeError());
    return std::move(*text);
  }

  /// The safe slack of the model with these layers in float.
  FailureOr<double> tryOut(const LayerSet &floats) {
    auto [trial, isNew] = trials.try_emplace(floats);
    if (isNew) {
      FailureOr<std::string> recipe = writeRecipe(floats);
      if (failed(recipe) ||
          failed(evaluate(*requantizer.quantizeQuickly(*recipe), searched,
                          trial->second)))
        return failure();
    }
    return getSafeSlack(trial->second);
  }

  /// The cheapest set found that meets the budget, or else the best one.
  FailureOr<LayerSet> findCheapest(double leastGain) {
    if (failed(predict()))
      return failure();
    double needed = isSqnr ? -getSafeSlack(trials.at({})) : typicalGain;
    double high =
        std::clamp(needed, leastGain, std::max(leastGain, largestGain));
    double low = std::max(leastGain, high - typicalGain);
    for (double step = isSqnr ? 2 * finestGain : typicalGain;; step *= 2) {
      LayerSet floats = select(high);
      FailureOr<double> slack = tryOut(floats);
      if (failed(slack))
        return failure();
      if (*slack >= 0)
        return narrow(std::move(floats), low, high, leastGain);
      if (floats == selector->getLargest())
        return getSlack(trials.at(floats)) >= 0 ? floats : findBestTrial();
      low = std::max(high, predictGain(floats));
      high = low + step + (isSqnr ? -*slack : 0);
    }
  }

  LayerSet findBestTrial() const {
    return llvm::max_element(trials,
                             [&](const auto &lhs, const auto &rhs) {
                               return getSlack(lhs.second) <
                                      getSlack(rhs.second);
                             })
        ->first;
  }

  /// Bisects between a gain that is too low and one that gave `best`.
  FailureOr<LayerSet> narrow(LayerSet best, double low, double high,
                             double leastGain) {
    size_t lastTrial = trials.size() + maxNarrowingTrials;
    while (high - low > finestGain && trials.size() < lastTrial) {
      double middle = (low + high) / 2;
      LayerSet floats = select(middle);
      if (selector->getCost(floats) >= selector->getCost(best)) {
        high = middle;
        continue;
      }
      FailureOr<double> slack = tryOut(floats);
      if (failed(slack))
        return failure();
      (*slack >= 0 ? high : low) = middle;
      if (*slack >= 0)
        best = std::move(floats);
    }
    return prune(std::move(best), leastGain);
  }

  /// Tries to do without the layers that give the least for their cost.
  FailureOr<LayerSet> prune(LayerSet best, double leastGain) {
    std::vector<std::pair<double, size_t>> worths;
    for (size_t layer : best) {
      LayerSet others = best;
      others.erase(layer);
      worths.emplace_back((predictGain(best) - predictGain(others)) /
                              selector->getCost({layer}),
                          layer);
    }
    llvm::sort(worths);
    for (auto [worth, layer] : ArrayRef(worths).take_front(maxPruningTrials)) {
      LayerSet others = best;
      others.erase(layer);
      if (predictGain(others) < leastGain)
        continue;
      FailureOr<double> slack = tryOut(others);
      if (failed(slack))
        return failure();
      if (*slack >= 0)
        best = std::move(others);
    }
    return best;
  }

  /// Quantizes with `floats` as a user would, and scores that on the held-out
  /// samples.
  LogicalResult finish(const LayerSet &floats, BudgetResult &result,
                       Score &check) {
    FailureOr<std::string> recipe = writeRecipe(floats);
    if (failed(recipe))
      return failure();
    result.model = floats.empty() && options.calibrate.saveStatistics.empty()
                       ? Requantizer::Module(baseline->clone())
                       : requantizer.quantizeAfresh(*recipe);
    std::vector<KernelTime> kernels;
    if (failed(evaluate(*result.model, heldOut, check, &kernels)))
      return failure();

    result.summary = llvm::formatv(
        "budget: {0}, met with {1} layer(s) kept in float after {2} trial(s)\n"
        "searched on {3} runs: {4}, from {5}\n"
        "checked on {6} other runs: {7}{8}\n"
        "time: {9:F3} ms, from {10:F3} ms; {11:F3} ms all in float\n",
        describeBudget(), floats.size(), trials.size(), searched.size(),
        describe(trials.at(floats)), describe(trials.at({})), heldOut.size(),
        describe(check),
        rejections ? llvm::formatv(", after {0} cheaper choice(s) failed there",
                                   rejections)
                         .str()
                   : "",
        sumMilliseconds(kernels), sumMilliseconds(baselineKernels),
        sumMilliseconds(floatKernels));
    recipe =
        writeRecipe(floats, "Written by qopt quantize. With the same data, "
                            "--recipe gives the same model.\n" +
                                result.summary);
    result.recipe = recipe.value_or("");
    return recipe;
  }

  ModuleOp floatModel;
  MLIRContext *context;
  const BudgetOptions &options;
  bool isSqnr;
  Requantizer requantizer;

  std::vector<Sample> searched, heldOut;
  Requantizer::Module baseline;
  std::vector<KernelTime> floatKernels, baselineKernels;
  Attribution attribution;
  std::optional<Selector> selector;
  /// The scores on `searched`.
  std::map<LayerSet, Score> trials;
  int rejections = 0;
};

} // namespace

FailureOr<BudgetResult> quantizeWithin(ModuleOp floatModel,
                                       const BudgetOptions &options) {
  return Search(floatModel, options).run();
}

} // namespace qopt
