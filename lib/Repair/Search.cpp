// One attribution predicts the noise of any set of raises. So the search is
// over a single number, the gain in decibels to ask of the prediction, and only
// the few plans that it leads to are quantized and run. The prediction knows
// little of the two cheapest rungs, so each is tried alone first, and what it
// leaves is attributed anew.

#include "Repair/Search.h"

using namespace mlir;

namespace qopt {

static constexpr size_t maxLadders = 5;
static constexpr size_t maxNarrowingTrials = 3;
static constexpr size_t maxPruningTrials = 3;
/// Gains, in decibels.
static constexpr double finestGain = 0.25, leastUsefulGain = 1, largeMiss = 2,
                        typicalGain = 3, largestGain = 400;

Search::Search(Requantizer &requantizer, SearchOptions options,
               RepairPlan start, Grade baseline)
    : requantizer(requantizer), options(std::move(options)),
      trials{{start, {baseline}}}, base(std::move(start)) {}

FailureOr<RepairPlan> Search::reach(double sqnr) {
  aim = sqnr;
  bool isFirst = !ladder;
  if (isFirst && !isMet() && (failed(buildLadder()) || failed(tryChannels())))
    return failure();
  if ((isFirst && !isMet() && failed(tryDynamicScales())) ||
      (!isMet() && failed(climb())))
    return failure();
  return choose();
}

bool Search::isMet() const {
  return llvm::any_of(llvm::make_second_range(trials),
                      [&](const Trial &trial) { return meets(trial.grade); });
}

RepairPlan Search::choose() const {
  double highest = -INFINITY;
  for (const auto &[plan, trial] : trials)
    highest = std::max(highest, trial.grade.sqnr);
  auto rank = [&](const Trial &trial) {
    return std::tuple(!meets(trial.grade),
                      !meets(trial.grade) &&
                          trial.grade.sqnr < highest - leastUsefulGain / 2,
                      trial.cost);
  };
  return llvm::min_element(trials,
                           [&](const auto &lhs, const auto &rhs) {
                             return rank(lhs.second) < rank(rhs.second);
                           })
      ->first;
}

LogicalResult Search::buildLadder() {
  Module rescaled;
  Module model = requantizer.quantizeCopy(base, &rescaled);
  if (!model)
    return failure();
  Silence silence(requantizer.getContext());
  FailureOr<Attribution> attribution =
      attributeError(*rescaled, *model, options.samples, options.attribution);
  if (failed(attribution))
    return failure();
  ++ladders;
  layerCount = std::max(layerCount, attribution->layers.size());
  ladder.emplace(*attribution,
                 findFreedoms(*attribution, requantizer.getFloatModel(),
                              requantizer.getRecipe(), options.floats),
                 base);
  return success();
}

double Search::estimateNeededGain() const {
  // Noises add up only while they are small, so the prediction stands in for a
  // measure that is far from it.
  constexpr double trustedGap = 6;
  double predicted = ladder->predictSqnr();
  double measured = getGrade(base).sqnr;
  double sqnr =
      std::abs(measured - predicted) < trustedGap ? measured : predicted;
  return std::clamp(aim - sqnr + finestGain,
                    getGrade(base).isAccepted ? finestGain : typicalGain,
                    largestGain);
}

FailureOr<Grade> Search::tryOut(const RepairPlan &plan, double cost) {
  if (trials.contains(plan))
    return getGrade(plan);
  Module model = requantizer.quantizeCopy(plan);
  if (!model)
    return failure();
  FailureOr<Grade> grade = options.grade(*model);
  if (succeeded(grade))
    trials[plan] = {*grade, trials.at(base).cost + cost};
  return grade;
}

FailureOr<Grade> Search::tryOut(const RaiseSet &raises) {
  return tryOut(ladder->apply(raises), ladder->getCost(raises));
}

bool Search::isBetter(const RepairPlan &plan) const {
  return getGrade(plan).sqnr > getGrade(base).sqnr + leastUsefulGain;
}

LogicalResult Search::adoptIfBetter(const RepairPlan &plan) {
  if (isMet() || !isBetter(plan))
    return success();
  base = plan;
  return buildLadder();
}

LogicalResult Search::tryChannels() {
  if (!base.empty())
    return success();
  RepairPlan plan = ladder->apply(ladder->keepUpTo(
      ladder->select(estimateNeededGain() + typicalGain), Rung::Dynamic));
  std::erase_if(plan, [](const auto &entry) {
    return entry.second.rung == Rung::Static;
  });
  for (auto &[layer, change] : plan)
    change = {Rung::Channels, false, change.reason};
  if (plan.empty())
    return success();
  Module before = requantizer.calibrateCopy({});
  Module after = before ? requantizer.calibrateCopy(plan) : nullptr;
  if (!after)
    return failure();
  llvm::StringSet<> balanced = findBalancedLayers(*after);
  for (const auto &entry : findBalancedLayers(*before))
    balanced.erase(entry.getKey());
  std::erase_if(plan, [&](const auto &entry) {
    return !balanced.contains(entry.first.first);
  });
  // Evening out channels is all but free.
  return failure(failed(tryOut(plan, plan.size())) ||
                 failed(adoptIfBetter(plan)));
}

LogicalResult Search::tryDynamicScales() {
  double gain = estimateNeededGain();
  RaiseSet raises = ladder->keepUpTo(ladder->select(gain), Rung::Dynamic);
  FailureOr<Grade> grade = tryOut(raises);
  if (failed(grade))
    return failure();
  return meets(*grade) ? narrow(std::move(raises), Rung::Dynamic, 0, gain)
                       : adoptIfBetter(ladder->apply(raises));
}

LogicalResult Search::climb() {
  double high = estimateNeededGain(), low = std::max(high - typicalGain, 0.0);
  double most = ladder->predictGain(ladder->getAll());
  bool isGate = options.floats == FloatPolicy::AllButOne;
  for (double increment = 2 * finestGain;; increment *= 2) {
    RaiseSet raises = ladder->select(high);
    FailureOr<Grade> grade = tryOut(raises);
    if (failed(grade))
      return failure();
    if (meets(*grade))
      return narrow(std::move(raises), Rung::Float, low, high);
    // So large a miss shows noise that the attribution did not see.
    if (RepairPlan plan = ladder->apply(raises);
        grade->sqnr < aim - largeMiss && ladders < maxLadders && isBetter(plan))
      return success(succeeded(adoptIfBetter(plan)) && succeeded(climb()));
    if (high >= most)
      return success(!isGate || succeeded(tryOut(ladder->getAll())));
    low = std::max(high, ladder->predictGain(raises));
    high = low + increment +
           std::clamp(aim - grade->sqnr, grade->isAccepted ? 0 : typicalGain,
                      10 * typicalGain);
  }
}

/// Bisects between a gain that is too low and one that gave `best`.
LogicalResult Search::narrow(RaiseSet best, Rung cap, double low, double high) {
  size_t lastTrial = trials.size() + maxNarrowingTrials;
  while (high - low > finestGain && trials.size() < lastTrial) {
    // A plan that beats the aim says by about how much to ask for less.
    double surplus = getGrade(ladder->apply(best)).sqnr - aim;
    double middle = std::max((low + high) / 2, high - surplus);
    if (high - middle < finestGain)
      break;
    RaiseSet raises = ladder->keepUpTo(ladder->select(middle), cap);
    if (ladder->getCost(raises) >= ladder->getCost(best)) {
      high = middle;
      continue;
    }
    FailureOr<Grade> grade = tryOut(raises);
    if (failed(grade))
      return failure();
    (meets(*grade) ? high : low) = middle;
    if (meets(*grade))
      best = std::move(raises);
  }
  return prune(std::move(best));
}

/// Tries to do without the raises that give the least for their cost.
LogicalResult Search::prune(RaiseSet best) {
  std::vector<std::pair<double, size_t>> worths;
  for (size_t raise : best) {
    RaiseSet others = best;
    others.erase(raise);
    // A raise under a higher one changes nothing, and a cheap one too little.
    constexpr double leastSaving = 0.05;
    double cost = ladder->getCost({raise});
    if (ladder->apply(others) != ladder->apply(best) &&
        cost > leastSaving * ladder->getCost(best))
      worths.emplace_back(
          (ladder->predictGain(best) - ladder->predictGain(others)) / cost,
          raise);
  }
  llvm::sort(worths);
  for (auto [worth, raise] : ArrayRef(worths).take_front(maxPruningTrials)) {
    RaiseSet others = best;
    others.erase(raise);
    double loss = ladder->predictGain(best) - ladder->predictGain(others);
    if (loss > getGrade(ladder->apply(best)).sqnr - aim + typicalGain)
      continue;
    FailureOr<Grade> grade = tryOut(others);
    if (failed(grade))
      return failure();
    if (meets(*grade))
      best = std::move(others);
  }
  return success();
}

} // namespace qopt
