#include "Repair/Repair.h"

#include "Compile/Jit/ForeignOps.h"
#include "Export/Tosa/LowerToTosa.h"
#include "IR/Analysis/Dataflow.h"
#include "IR/Analysis/WeightArguments.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Entry.h"
#include "IR/Rewrite/Streaming.h"
#include "Import/Prepare/Prepare.h"
#include "Quantize/Annotate/Annotate.h"
#include "Quantize/Annotate/Annotator.h"
#include "Repair/Blockwise.h"
#include "Repair/Candidates.h"
#include "Repair/Search.h"
#include "Repair/Summary.h"
#include "Repair/Witness.h"

using namespace mlir;

namespace qopt {
namespace {

class Repairer {
public:
  Repairer(ModuleOp module, Recipe recipe, const RepairOptions &options,
           Communicator &ranks, ArrayRef<size_t> unjudged,
           const StatePorts &states)
      : module(module), unjudged(unjudged),
        nowhere(UnknownLoc::get(module.getContext())), options(options),
        engine{.threads = options.calibrate.threads},
        repairs(options.repairs && recipe.repair != false &&
                !usesFirstDefaults(module)),
        session{.ranks = ranks, .samples = options.samples, .states = states},
        requantizer(module, std::move(recipe), options.calibrate, session) {}

  FailureOr<Outcome> run() {
    FailureOr<Witness::Testimony> seen = calibrate();
    if (failed(seen) || failed(distrust(seen->constantInputs)) ||
        failed(finish()))
      return failure();
    if (seen->samples.empty())
      return makeCheckable(module) ? Outcome() : FailureOr<Outcome>();
    repairs &= !session.blockage;

    Checker checker(std::move(seen->samples), engine, unjudged);
    FailureOr<Verdict> verdict = check(checker, module);
    if (failed(verdict))
      return failure();
    Outcome outcome{.sqnrBefore = verdict->getLowestSqnr(),
                    .note = audit.getNote().str()};
    FailureOr<RepairPlan> plan =
        findPlan(checker, *verdict, outcome.budgetSummary);
    if (failed(plan))
      return failure();
    if (!plan->empty()) {
      if (failed(replaceWith(*plan)) || failed(finish()))
        return failure();
      verdict = check(checker, module);
    }
    if (failed(verdict) || failed(judge(*verdict)))
      return failure();
    if (session.blockage)
      emitWarning(nowhere, "the check ends before ")
          << session.blockage->op << ", which cannot be run";
    outcome.verdict = std::move(*verdict);
    outcome.changes = requantizer.makeRules(*plan);
    return outcome;
  }

private:
  FailureOr<Witness::Testimony> calibrate() {
    Witness witness(requantizer.getFloatModel());
    session.watchRun = std::bind_front(&Witness::add, &witness);
    LogicalResult result = requantizer.calibrate(module, {}, nullptr, &audit);
    session.watchRun = nullptr;
    if (failed(result))
      return failure();
    return witness.finish(session.ranks, engine);
  }

  LogicalResult finish() {
    return options.keepsObservers ? success() : convert(module);
  }

  LogicalResult replaceWith(const RepairPlan &plan) {
    Module other = requantizer.calibrateCopy(plan);
    if (!other)
      return failure();
    module.getBodyRegion().takeBody(other->getBodyRegion());
    module->setAttrs(other.get()->getAttrDictionary());
    return success();
  }

  Value getInput(unsigned number) const {
    return findEntry(module)->getArgument(number);
  }

  /// Calibrates again if the data shows ranges that new data would exceed.
  LogicalResult distrust(SmallVector<unsigned> inputs) {
    if (usesFirstDefaults(module))
      return success();

    llvm::erase_if(inputs, [&](unsigned input) {
      Value value = getInput(input);
      // Where weights are arguments, so are biases and gains.
      return value.use_empty() || isWeightArgument(value) ||
             (getRank(value) <= 1 &&
              llvm::any_of(value.getParentBlock()->getArguments(),
                           isWeightArgument));
    });
    for (unsigned input : inputs)
      emitWarning(nowhere, describe(getInput(input)))
          << " was constant in the calibration data, so the ranges that rest "
             "on it cannot be trusted; calibrate with values that it takes in "
             "use";
    Recipe &recipe = requantizer.getRecipe();
    recipe.untrustedInputs = inputs;
    recipe.heavyTails = audit.findHeavyTails(module);
    return inputs.empty() && recipe.heavyTails.empty() ? success()
                                                       : replaceWith({});
  }

  /// A copy of what is to be judged of `model`. Null after an error.
  Module makeCheckable(ModuleOp model) const {
    Silence silence(model.getContext());
    Module copy = model.clone();
    if (containsOp<ObserveOp>(*copy) && failed(convert(*copy)))
      return nullptr;
    if (model->hasAttr(attr::integerOnly))
      return succeeded(lowerToTosa(*copy, TosaPorts::AsTheyAre))
                 ? std::move(copy)
                 : nullptr;
    if (session.blockage && failed(prepare(*copy)))
      return nullptr;
    if (session.blockage)
      cutAtUnknownOps(*findEntry(*copy));
    return copy;
  }

  FailureOr<Verdict> check(Checker &checker, ModuleOp model) const {
    Module copy = makeCheckable(model);
    return copy ? checker.check(*copy) : FailureOr<Verdict>();
  }

  FailureOr<RepairPlan> findPlan(Checker &checker, const Verdict &verdict,
                                 std::string &budgetSummary) {
    if (!options.budget)
      return reachFloor(checker, verdict);
    // A budget above the floor must not give less than no budget does.
    bool isStricter = options.budget->kind == Budget::Kind::MinSqnr &&
                      options.budget->limit >= floorSqnr;
    FailureOr<RepairPlan> start =
        isStricter ? reachFloor(checker, verdict) : RepairPlan();
    if (failed(start))
      return failure();
    Budget budget = *options.budget;
    budget.evaluation.states = session.states;
    FailureOr<BudgetResult> result =
        meetBudget(requantizer, *start, budget, options.repairs);
    if (failed(result))
      return failure();
    budgetSummary = std::move(result->summary);
    return std::move(result->plan);
  }

  FailureOr<RepairPlan> reachFloor(Checker &checker, const Verdict &verdict) {
    if (!repairs || verdict.isSound())
      return RepairPlan();
    auto grade = [&](ModuleOp model) -> FailureOr<Grade> {
      FailureOr<Verdict> found = check(checker, model);
      if (failed(found))
        return failure();
      return Grade{found->getGrade()};
    };
    return Search(requantizer,
                  {grade,
                   checker.getSamples(),
                   {engine, checker.getParts(), /*isQuick=*/true},
                   options.allowsFloat ? FloatPolicy::UnlessStated
                                       : FloatPolicy::Never},
                  {}, {verdict.getGrade()})
        .reach(floorSqnr);
  }

  StringRef suggestRemedy() const {
    if (options.budget)
      return "a budget does not look at that; leave it out, or raise it";
    if (session.blockage)
      return "repair needs a model that runs whole";
    if (!repairs)
      return "repair is turned off; turn it on";
    if (module->hasAttr(attr::integerOnly))
      return "without floats, repair can go no further than 16 bits";
    if (!options.allowsFloat)
      return "without --strict, repair may keep layers in float";
    const AnnotatePassOptions &asked = options.annotate;
    if (!asked.recipe.empty() || !asked.method.empty() || asked.dynamic)
      return "repair keeps to the recipe and the flags; try without them, or "
             "use 'qopt quantize --min-sqnr', which may keep any layer in "
             "float";
    if (requantizer.getFloatModel()
            .walk([](Operation *op) {
              return hasWrittenSpec(op) ? WalkResult::interrupt()
                                        : WalkResult::advance();
            })
            .wasInterrupted())
      return "repair keeps to the specs in the model; try without them";
    return "'qopt compare' shows the layers that cause the error";
  }

  /// Whoever gives a budget has said what is good enough.
  bool deservesWarning(const OutputVerdict &output) const {
    if (!options.budget)
      return !output.isSound();
    return options.budget->kind == Budget::Kind::MinSqnr &&
           output.varyingSqnr <
               output.getVaryingFloor() -
                   std::max(floorSqnr - options.budget->limit, 0.0);
  }

  LogicalResult judge(const Verdict &verdict) const {
    for (const OutputVerdict &output : verdict.outputs)
      if (!output.isFinite)
        return emitError(nowhere, "the output '")
               << output.name
               << "' has NaN or infinity where the float model has none; "
               << suggestRemedy();
    for (const OutputVerdict &output : verdict.outputs)
      if (deservesWarning(output))
        emitWarning(nowhere, options.keepsObservers ? "before training, " : "")
            << describeShortfall(output) << "; " << suggestRemedy();
    return success();
  }

  ModuleOp module;
  ArrayRef<size_t> unjudged;
  Location nowhere;
  const RepairOptions &options;
  ExecutableOptions engine;
  bool repairs;
  RangeAudit audit;
  CalibrationSession session;
  Requantizer requantizer;
};

} // namespace

FailureOr<Outcome> quantizeAndRepair(ModuleOp module,
                                     const RepairOptions &options,
                                     Communicator &ranks) {
  FailureOr<Recipe> recipe = loadRecipe(options.annotate, module);
  FailureOr<StatePorts> states = findStates(module, options.carry);
  if (failed(recipe) || failed(states))
    return failure();
  if (!options.weights.empty())
    recipe->weights.override(
        {.isBlockwise = true, .bits = options.weights == "int4" ? 4 : 8});
  if (ranks.getSize() > 1 && (recipe->usesBlocks() || !states->empty()))
    return emitError(UnknownLoc::get(module.getContext()),
                     "block-wise weights and carried state are calibrated on "
                     "one machine; run it without mpirun");
  if (recipe->isIntegerOnly == true) {
    if (options.budget || !options.weights.empty())
      return emitError(UnknownLoc::get(module.getContext()),
                       "an integer-only model goes with neither a budget nor "
                       "block-wise weights");
    if (failed(fitToTosa(module)))
      return failure();
  }
  if (recipe->usesBlocks())
    return quantizeBlockwise(module, std::move(*recipe), options, *states);

  // A budget says for itself what is to be judged.
  std::optional<Candidates> candidates;
  if (!options.budget)
    candidates.emplace(module);
  FailureOr<Outcome> outcome =
      Repairer(module, std::move(*recipe), options, ranks,
               candidates ? candidates->getChosenOutputs() : ArrayRef<size_t>(),
               *states)
          .run();
  if (candidates && succeeded(outcome)) {
    if (outcome->verdict)
      candidates->warnOfLaterLayers();
    candidates->removeOutputs(module);
  }
  return outcome;
}

} // namespace qopt
