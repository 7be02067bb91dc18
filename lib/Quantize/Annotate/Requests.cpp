#include "Quantize/Annotate/Requests.h"

#include "IR/Analysis/Precision.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Graphs.h"
#include "Quantize/Annotate/Annotator.h"

using namespace mlir;

namespace qopt {

Requests::Requests(func::FuncOp function, const Recipe &recipe)
    : recipe(recipe), sizeSources(findSizeSources(function.front())) {
  for (BlockArgument input : function.getArguments())
    if (llvm::is_contained(recipe.untrustedInputs, input.getArgNumber()))
      untrusted[input] = input;
  auto pass = [&](Value from, ValueRange to) {
    // A size says nothing of the values.
    if (Value input = untrusted.lookup(from))
      for (Value value : to)
        if (isa<TensorType>(value.getType()))
          untrusted.try_emplace(value, input);
  };
  for (Operation *op : collectOps(function.front())) {
    for (Value operand : op->getOperands())
      pass(operand, op->getResults());
    auto control = dyn_cast<ControlFlowOpInterface>(op);
    if (!control)
      continue;
    for (Block &graph : getGraphs(control))
      for (auto [input, argument] :
           llvm::zip_equal(control.getInputs(), graph.getArguments()))
        pass(input, argument);
  }
}

void Requests::markOp(Operation *op) const {
  OpSettings settings = recipe.applyRules(op);
  Builder builder(op);
  markSharing(op, settings);
  if (hasWrittenSpec(op))
    return;
  if (settings.quantize == false || settings.precision == Rung::Float) {
    keepInFloat(op, settings.reason.empty() ? "the recipe says so"
                                            : settings.reason);
    op->setAttr(attr::requested, builder.getUnitAttr());
  } else if (sizeSources.contains(op) && !statesInteger(op) &&
             !settings.precision) {
    keepInFloat(op, "a size is rounded from its result, and any error could "
                    "change that size");
  } else if (settings.precision == Rung::Channels ||
             (settings.precision > Rung::Channels &&
              !recipe.getActivations(op).granularity)) {
    op->setAttr(attr::balance, builder.getUnitAttr());
  }
  if (!settings.reason.empty())
    op->setAttr(attr::reason, builder.getStringAttr(settings.explain()));
}

void Requests::markSharing(Operation *op, const OpSettings &settings) {
  if (settings.allowImplicitSharing == false &&
      !op->hasAttr(attr::allowImplicitSharing))
    op->setAttr(attr::allowImplicitSharing,
                BoolAttr::get(op->getContext(), false));
}

static bool isDecided(Operation *op) {
  return op->hasAttr(attr::floatReason) || op->hasAttr(attr::operands);
}

bool Requests::isAllDynamic(Operation *op) const {
  SpecSettings settings = recipe.getActivations(op);
  return !isDecided(op) && !settings.scale && settings.dynamic == true;
}

std::optional<std::string>
Requests::findDynamicChoice(OpOperand &factor) const {
  Operation *op = factor.getOwner();
  SpecSettings settings = recipe.getActivations(op);
  if (isDecided(op) || settings.scale || settings.dynamic == false)
    return "";
  if (settings.dynamic)
    return "they were asked for";
  if (settings.statesStaticRange())
    return std::nullopt;
  OpSettings rules = recipe.applyRules(op);
  if (rules.precision >= Rung::Dynamic)
    return rules.reason.empty() ? "they were asked for" : rules.reason.str();
  if (recipe.heavyTails.contains(getSourceName(op)))
    return "its input has rare, large values, which a calibrated range would "
           "clip";
  return findDoubt(factor.get());
}

bool Requests::roundsForItself(Operation *op) const {
  OpSettings settings = recipe.applyRules(op);
  bool isWider = isWide(settings.activations.type) &&
                 !isWide(recipe.activations.type) &&
                 getRole(op) == Role::Contraction;
  bool isInDoubt = getRole(op) == Role::Contraction &&
                   (findDoubt(op->getResult(0)) ||
                    (recipe.heavyTails.contains(getSourceName(op)) &&
                     !recipe.getActivations(op).statesStaticRange()));
  return !hasWrittenSpec(op) &&
         (settings.precision > Rung::Static || isWider || isInDoubt);
}

bool Requests::statesInteger(Operation *op) const {
  OpSettings settings = recipe.applyRules(op);
  return settings.quantize == true || settings.activations.statesCodes();
}

bool Requests::statesResult(const Match &match) const {
  return recipe.applyRules(match.ops).activations.statesCodes();
}

bool Requests::wantsFloatResult(const Match &match) const {
  return recipe.applyRules(match.ops).floatResult == true ||
         isAllDynamic(match.getAnchor());
}

std::optional<std::string> Requests::findDoubt(Value value) const {
  Value input = untrusted.lookup(value);
  if (!input || recipe.activations.statesStaticRange())
    return std::nullopt;
  return "its range would rest on " + describe(input) +
         ", which was constant in the calibration data";
}

} // namespace qopt
