// The noise of a rounding is cut into slices: what dynamic scales would remove,
// what 16 bits would remove of the rest, and what only float would. A slice
// needs its raise and those below it, in each layer that reads the rounding.

#include "Repair/Ladder.h"

#include "IR/Analysis/Dataflow.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Types.h"
#include "Quantize/Annotate/Annotator.h"

using namespace mlir;

namespace qopt {
namespace {

/// Each layer has these raises, which are numbered one layer after another.
enum Raise : size_t { ToDynamic, ToInt16, ToFloat, ToFloatResult, RaiseCount };
constexpr std::array<Rung, RaiseCount> rungs = {Rung::Dynamic, Rung::Int16,
                                                Rung::Float, Rung::Static};

/// Costs come from a model and not from a clock, so that the same data gives
/// the same file. The unit is the time of an int8 multiply-add.
constexpr double costOfLaunch = 2e4;
constexpr double costOfFloatElement = 24;
constexpr double costOfWideProduct = 1;
constexpr double costOfFloatProduct = 1.75;

/// What is left of a rounding's noise with 16 bits in place of 8.
constexpr double wideShare = 1.0 / 65536;
/// A smaller gain from evening out weights is within the estimate's error.
constexpr double maxEvenShare = 0.5;

/// A rounding that leads to NaN must not drown the others in a sum.
double getNoise(const SiteError &site) { return std::min(site.noise, 1e6); }

Freedom findFreedom(Operation *op, const Recipe &recipe, FloatPolicy policy) {
  if (hasWrittenSpec(op))
    return {};
  OpSettings rules = recipe.applyRules(op);
  SpecSettings activations = recipe.getActivations(op);
  bool isGate = policy == FloatPolicy::AllButOne;
  if (rules.precision && !isGate)
    return {.yieldsResult = true};
  bool statesCodes = recipe.statesActivationCodes || activations.method ||
                     rules.activations.statesCodes();
  bool statesInteger = statesCodes || activations.dynamic ||
                       rules.quantize == true || recipe.statesWeights ||
                       rules.weights.statesCodes();
  bool contracts = getRole(op) == Role::Contraction;
  Freedom freedom{
      .mayBeDynamic = contracts && !activations.statesStaticRange(),
      .mayBeWide = contracts && !recipe.statesActivationType &&
                   !rules.activations.type && !activations.range &&
                   !activations.scale,
      .mayBeFloat = isGate || (!statesInteger &&
                               (!contracts || policy != FloatPolicy::Never)),
      .mayGiveFloats = isGate || (!statesCodes && rules.floatResult != false),
      .yieldsResult = !rules.activations.statesCodes() &&
                      (contracts || rules.quantize != true)};
  // A depthwise layer is no faster in 16 bits than in float.
  if (auto conv = dyn_cast<ConvOp>(op);
      conv && conv.getGroups() > 1 && getShape(conv.getWeight()).back() == 1 &&
      freedom.mayBeFloat)
    freedom.mayBeWide = false;
  return freedom;
}

/// The convolution or matmul in integers that does the least harm.
std::optional<size_t> findLeastHarmful(const Attribution &attribution) {
  std::map<size_t, double> harms;
  for (const SiteError &site : attribution.sites)
    for (size_t reader : site.readers)
      if (attribution.layers[reader].isContraction)
        harms[reader] += site.noise;
  if (harms.empty())
    return std::nullopt;
  return llvm::min_element(harms, llvm::less_second())->first;
}

class SourceFinder {
public:
  SourceFinder(const Attribution &attribution, ArrayRef<Freedom> freedoms,
               std::vector<double> &blames)
      : layers(attribution.layers), freedoms(freedoms), blames(blames) {
    blames.resize(layers.size() * RaiseCount);
    for (const LayerError &layer : layers) {
      double elements = layer.elements, products = elements * layer.depth;
      double ofResult = costOfLaunch + costOfFloatElement * elements;
      llvm::append_values(costs, costOfLaunch,
                          costOfLaunch + costOfWideProduct * products,
                          ofResult + costOfFloatProduct * products, ofResult);
    }
    for (const SiteError &site : attribution.sites)
      if (site.isFactor && isWide(site.group.quantization.type))
        wideLayers.insert(site.readers.begin(), site.readers.end());
    for (const SiteError &site : attribution.sites)
      visit(site);
  }

  Selector take() { return {std::move(sources), std::move(costs)}; }

private:
  using Cure = SmallVector<size_t, 2>;

  /// Adds `raise` of each reader to `cure`, if all of them may take it.
  bool climb(const SiteError &site, Raise raise, bool Freedom::*allows,
             Cure &cure) {
    if (site.readers.empty() || !llvm::all_of(site.readers, [&](size_t layer) {
          return freedoms[layer].*allows;
        }))
      return false;
    for (size_t layer : site.readers) {
      cure.push_back(layer * RaiseCount + raise);
      blames[cure.back()] += getNoise(site);
    }
    return true;
  }

  void visit(const SiteError &site) {
    double left = getNoise(site);
    Cure cure;
    auto remove = [&](double share) {
      if (left * share > 0)
        sources.push_back({left * share, cure});
      left *= 1 - share;
    };
    // A producer that the user tied to its codes rounds whatever its readers
    // do.
    const Freedom *producer =
        site.producer ? &freedoms[*site.producer] : nullptr;
    if (producer && (!site.isFactor || !producer->yieldsResult)) {
      if (!producer->mayGiveFloats)
        return remove(1);
      cure.push_back(*site.producer * RaiseCount + ToFloatResult);
      blames[cure.back()] += getNoise(site);
      if (!site.isFactor)
        return remove(1);
    }

    if (site.isFactor && !site.group.isDynamic &&
        climb(site, ToDynamic, &Freedom::mayBeDynamic, cure)) {
      for (size_t layer : site.readers)
        costs[layer * RaiseCount + ToDynamic] +=
            costOfFloatElement * site.elements;
      remove(1 - site.dynamicShare);
    }
    if (site.isFactor && !site.isSecondFactor &&
        !isWide(site.group.quantization.type) &&
        climb(site, ToInt16, &Freedom::mayBeWide, cure))
      remove(1 - wideShare);
    // A 16-bit input has room to take over what is uneven in the weights.
    if (site.evenShare < maxEvenShare && !wideLayers.contains(site.layer) &&
        freedoms[site.layer].mayBeDynamic &&
        climb(site, ToInt16, &Freedom::mayBeWide, cure))
      remove(1 - site.evenShare);
    if (!climb(site, ToFloat, &Freedom::mayBeFloat, cure))
      cure.clear();
    remove(1);
  }

  ArrayRef<LayerError> layers;
  ArrayRef<Freedom> freedoms;
  std::vector<double> &blames;
  std::set<size_t> wideLayers;
  std::vector<NoiseSource> sources;
  std::vector<double> costs;
};

std::string blame(StringRef rounded, double share) {
  return llvm::formatv("rounding {0} caused {1} of the error", rounded,
                       share < 0.01 ? std::string("under 1%")
                                    : llvm::formatv("{0:P0}", share).str());
}

} // namespace

std::vector<Freedom> findFreedoms(const Attribution &attribution,
                                  ModuleOp floatModel, const Recipe &recipe,
                                  FloatPolicy policy) {
  llvm::StringMap<SmallVector<Operation *, 1>> named;
  floatModel.walk([&](QuantizableOpInterface op) {
    named[getSourceName(op)].push_back(op);
  });
  std::vector<Freedom> freedoms;
  for (const Layer &layer : attribution.layers) {
    Freedom &freedom = freedoms.emplace_back();
    for (Operation *op : named.lookup(layer.name))
      if (getKind(op) == layer.kind)
        freedom = findFreedom(op, recipe, policy);
    // The ops of its epilogue have a say in how its result is rounded.
    for (const std::string &name : layer.opNames)
      for (Operation *op : named.lookup(name)) {
        Freedom member = findFreedom(op, recipe, policy);
        freedom.mayGiveFloats &= member.mayGiveFloats;
        freedom.yieldsResult &= member.yieldsResult;
        if (hasWrittenSpec(op))
          freedom = {};
      }
  }
  if (policy == FloatPolicy::AllButOne)
    if (std::optional<size_t> kept = findLeastHarmful(attribution))
      freedoms[*kept].mayBeFloat = false;
  return freedoms;
}

Ladder::Ladder(const Attribution &attribution, ArrayRef<Freedom> freedoms,
               RepairPlan base)
    : base(std::move(base)),
      selector(SourceFinder(attribution, freedoms, blames).take()) {
  for (const Layer &layer : attribution.layers)
    layers.emplace_back(layer.name, layer.kind);
}

RaiseSet Ladder::select(double decibels) const {
  constexpr double oneDecibel = 1.26;
  double allowed = selector.predictNoise({}) * std::pow(10, -decibels / 10);
  double least = selector.predictNoise(getAll());
  return selector.select(allowed > least ? allowed : least * oneDecibel);
}

double Ladder::predictGain(const RaiseSet &raises) const {
  constexpr double largestGain = 400;
  double left = selector.predictNoise(raises), all = selector.predictNoise({});
  return left == all ? 0 : std::min(toSqnr(left / all), largestGain);
}

RaiseSet Ladder::keepUpTo(RaiseSet raises, Rung cap) {
  std::erase_if(raises,
                [&](size_t raise) { return rungs[raise % RaiseCount] > cap; });
  return raises;
}

RepairPlan Ladder::apply(const RaiseSet &raises) const {
  double noise = selector.predictNoise({});
  RepairPlan plan = base;
  for (size_t number : raises) {
    Change &change = plan[layers[number / RaiseCount]];
    size_t raise = number % RaiseCount;
    if (rungs[raise] > change.rung || change.reason.empty())
      change.reason = blame(raise == ToFloatResult ? "its result"
                            : raise == ToDynamic   ? "its input"
                                                   : "its operands",
                            blames[number] / noise);
    change.rung = std::max(change.rung, rungs[raise]);
    change.hasFloatResult = change.rung != Rung::Float &&
                            (change.hasFloatResult || raise == ToFloatResult);
  }
  return plan;
}

} // namespace qopt
