#include "Quantize/Recipe/Refinements.h"

#include "IR/Dialect/Annotations.h"
#include "Quantize/Recipe/Recipe.h"

using namespace mlir;

namespace qopt {

FailureOr<Refinements> Refinements::read(ModuleOp module) {
  Refinements chosen;
  auto names = module->getAttrOfType<ArrayAttr>(attr::refine);
  if (!names)
    return chosen;
  for (StringRef name : names.getAsValueRange<StringAttr>()) {
    const StringRef *known = llvm::find(refinementNames, name);
    if (known == refinementNames.end())
      return emitError(module.getLoc(), "there is no refinement '")
             << name << "'" << suggestNearest(name, refinementNames);
    chosen.bits.set(known - refinementNames.begin());
  }
  return chosen;
}

void Refinements::record(ModuleOp module) const {
  SmallVector<StringRef> names;
  for (auto [number, name] : llvm::enumerate(refinementNames))
    if (bits[number])
      names.push_back(name);
  if (names.empty())
    module->removeAttr(attr::refine);
  else
    module->setAttr(attr::refine, Builder(module).getStrArrayAttr(names));
}

void Recipe::raiseEffort() {
  std::optional<bool> &asked =
      refine[llvm::to_underlying(Refinement::RoundWeights)];
  asked = asked.value_or(true);
}

Refinements Recipe::chooseRefinements(bool onlyAsked,
                                      bool usesFirstDefaults) const {
  using enum Refinement;
  Refinements chosen;
  // Whoever names a method is to get exactly that.
  if (!onlyAsked && !activations.method && !weights.method) {
    for (Refinement each :
         {ScaleChannels, Smooth, BalanceChannels, FitWeightRanges, CorrectBias})
      chosen.set(each, true);
    chosen.set(UnroundScores, llvm::none_of(rules, [](const Rule &rule) {
                 return rule.settings.activations.method.has_value();
               }));
  }
  for (const Rule &rule : rules)
    if (rule.settings.precision == Rung::Channels)
      chosen.set(BalanceChannels, true);
  for (auto [number, asked] : llvm::enumerate(refine))
    if (asked)
      chosen.set(static_cast<Refinement>(number), *asked);
  if (usesFirstDefaults)
    chosen.set(BalanceChannels, false);
  return chosen;
}

} // namespace qopt
