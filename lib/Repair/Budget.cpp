#include "Repair/Budget.h"

#include "Compile/Jit/Progress.h"
#include "Repair/Search.h"

using namespace mlir;

namespace qopt {
namespace {

/// In decibels. Other samples score a little differently.
constexpr double margin = 0.2;

size_t countFloats(const RepairPlan &plan) {
  return llvm::count_if(
      llvm::make_second_range(plan),
      [](const Change &change) { return change.rung == Rung::Float; });
}

class Gate {
public:
  Gate(Requantizer &requantizer, const Budget &budget)
      : requantizer(requantizer), context(requantizer.getContext()),
        budget(budget), isSqnr(budget.kind == Budget::Kind::MinSqnr) {}

  FailureOr<BudgetResult> run(const RepairPlan &start, bool searches) {
    Module baseline = requantizer.quantizeCopy(start);
    if (!baseline || failed(readSamples()) ||
        failed(evaluate(*baseline, searched, first, &baselineTime)))
      return failure();
    auto grade = [&](ModuleOp model) -> FailureOr<Grade> {
      Score score;
      if (failed(evaluate(model, searched, score)))
        return failure();
      return toGrade(score);
    };
    search.emplace(requantizer,
                   SearchOptions{grade,
                                 searched,
                                 {budget.evaluation.engine},
                                 FloatPolicy::AllButOne},
                   start, toGrade(first));

    // The held-out runs only ever accept or reject a plan. After a rejection
    // the search goes on with a higher aim.
    double aim = !isSqnr                ? -INFINITY
                 : getSlack(first) >= 0 ? budget.limit
                                        : budget.limit + margin;
    for (double raise = isSqnr ? margin : 3;; raise *= 2, ++rejections) {
      FailureOr<RepairPlan> plan = searches ? search->reach(aim) : start;
      Module model =
          succeeded(plan) ? requantizer.quantizeCopy(*plan) : nullptr;
      Score found, check;
      double time = 0;
      if (!model || failed(evaluate(*model, searched, found)))
        return failure();
      if (getSlack(found) < 0)
        return giveUp(found, *plan);
      if (failed(evaluate(*model, heldOut, check, &time)))
        return failure();
      if (getSlack(check) >= 0)
        return BudgetResult{*plan, summarize(*plan, found, check, time)};
      if (!searches || found.getSqnr() < aim || std::isinf(found.getSqnr()))
        return giveUp(check, *plan);
      aim = found.getSqnr() + raise - (isSqnr ? getSlack(check) : 0);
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
    return isSqnr ? score.getSqnr() - budget.limit
                  : budget.limit + 100 * score.getDifference() + roundoff;
  }

  Grade toGrade(const Score &score) const {
    return {score.getSqnr(), isSqnr || getSlack(score) >= 0};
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
                         llvm::format("%g", budget.limit));
  }

  LogicalResult giveUp(const Score &best, const RepairPlan &plan) const {
    InFlightDiagnostic error = emitError()
                               << "cannot meet " << describeBudget()
                               << ": the best reached is " << describe(best);
    if (search->countLayers() > 0)
      error << ", with " << countFloats(plan) << " of " << search->countLayers()
            << " layers in float";
    return error;
  }

  std::string summarize(const RepairPlan &plan, const Score &found,
                        const Score &check, double time) const {
    return llvm::formatv(
        "budget: {0}, met with {1} layer(s) kept in float after {2} trial(s)\n"
        "searched on {3} runs: {4}, from {5}\n"
        "checked on {6} other runs: {7}{8}\n"
        "time: {9:F3} ms, from {10:F3} ms; {11:F3} ms all in float\n",
        describeBudget(), countFloats(plan), search->countTrials(),
        searched.size(), describe(found), describe(first), heldOut.size(),
        describe(check),
        rejections ? llvm::formatv(", after {0} cheaper choice(s) failed there",
                                   rejections)
                         .str()
                   : "",
        time, baselineTime, floatTime);
  }

  /// Runs `model` on `samples`, and times it if `milliseconds` is given.
  LogicalResult evaluate(ModuleOp model, MutableArrayRef<Sample> samples,
                         Score &score, double *milliseconds = nullptr) const {
    Silence silence(context);
    auto engine = Engine::create(model, budget.evaluation.engine);
    if (!engine || failed(runWithProgress(
                       context, "scoring", samples.size(), [&](int64_t number) {
                         return addToScore(context, *engine, samples[number],
                                           score);
                       })))
      return failure();
    return milliseconds ? time(*engine, *milliseconds) : success();
  }

  LogicalResult time(Engine &engine, double &milliseconds) const {
    auto kernels = timeKernels(engine, searched.front());
    if (succeeded(kernels))
      milliseconds = sumMilliseconds(*kernels);
    return kernels;
  }

  LogicalResult readSamples() {
    auto engine =
        Engine::create(requantizer.getFloatModel(), budget.evaluation.engine);
    if (!engine)
      return failure();
    auto samples = collectSamples(context, *engine, budget.evaluation,
                                  {size_t{512} << 20});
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
    return time(*engine, floatTime);
  }

  Requantizer &requantizer;
  MLIRContext *context;
  const Budget &budget;
  bool isSqnr;

  std::vector<Sample> searched, heldOut;
  /// Of the baseline, on `searched`.
  Score first;
  double floatTime = 0, baselineTime = 0;
  std::optional<Search> search;
  int rejections = 0;
};

} // namespace

FailureOr<BudgetResult> meetBudget(Requantizer &requantizer,
                                   const RepairPlan &start,
                                   const Budget &budget, bool searches) {
  return Gate(requantizer, budget).run(start, searches);
}

} // namespace qopt
