#include "Repair/Summary.h"

#include "Quantize/Recipe/RecipeWriter.h"

using llvm::formatv;

namespace qopt {

/// Rounds down, so that a figure below a floor never prints as the floor.
static std::string formatSqnr(double sqnr) {
  if (std::isinf(sqnr))
    return sqnr > 0 ? "inf dB" : "-inf dB";
  return formatv("{0:F1} dB", std::floor(10 * sqnr) / 10);
}

static std::string describeVarying(const OutputVerdict &output) {
  return formatSqnr(output.varyingSqnr) + " against what varies" +
         (output.part.empty() ? "" : " in " + output.part);
}

std::string describeShortfall(const OutputVerdict &output) {
  if (!output.sqnr)
    return formatv("only {0:P1} of the output '{1}' is as in float",
                   output.agreement, output.name);
  bool isLow =
      *output.sqnr < floorSqnr && *output.sqnr < output.varyingSqnr + 6;
  isLow |= output.varyingSqnr >= output.getVaryingFloor();
  return formatv(
      "the output '{0}' has an SQNR of {1}, which is below {2:F0} dB",
      output.name, isLow ? formatSqnr(*output.sqnr) : describeVarying(output),
      isLow ? floorSqnr : output.getVaryingFloor());
}

static std::string describe(const OutputVerdict &output) {
  if (!output.sqnr)
    return formatv("agreement of '{0}': {1:P1}", output.name, output.agreement);
  // The second figure is worth a look only if it differs.
  constexpr double notableGap = 3;
  return formatv("SQNR of '{0}': {1}{2}", output.name, formatSqnr(*output.sqnr),
                 output.varyingSqnr < *output.sqnr - notableGap
                     ? ", and " + describeVarying(output)
                     : "");
}

std::string describeChanges(const Outcome &outcome) {
  constexpr size_t maxListed = 8;
  if (outcome.changes.empty())
    return "";
  std::string text;
  llvm::raw_string_ostream stream(text);
  stream << "repaired: " << outcome.changes.size() << " layer(s), from "
         << formatSqnr(outcome.sqnrBefore) << '\n';
  auto highestFirst =
      llvm::to_vector(llvm::make_pointer_range(outcome.changes));
  llvm::sort(highestFirst, [](const Rule *lhs, const Rule *rhs) {
    return std::pair(rhs->settings.precision, lhs) <
           std::pair(lhs->settings.precision, rhs);
  });
  for (const Rule *change : llvm::ArrayRef(highestFirst).take_front(maxListed))
    stream << formatv("  {0} '{1}': {2}\n", change->kind, change->name,
                      change->settings.explain());
  if (highestFirst.size() > maxListed)
    stream << "  and " << highestFirst.size() - maxListed
           << " more; 'qopt explain' lists them all\n";
  return text;
}

std::string summarize(const Outcome &outcome) {
  if (!outcome.verdict)
    return "nothing was checked, since there is no data to run the model on\n";
  std::string text = describeChanges(outcome);
  llvm::raw_string_ostream stream(text);
  stream << "compared with float on " << outcome.verdict->runs
         << " run(s) of the calibration data\n";
  for (const OutputVerdict &output : outcome.verdict->outputs)
    stream << describe(output) << '\n';
  for (const OutputVerdict &output : outcome.verdict->outputs)
    if (output.divergence)
      stream << formatv("KL divergence of '{0}': {1:F5}, with a top-1 "
                        "agreement of {2:P1}\n",
                        output.name, output.divergence->getMean(),
                        output.divergence->getAgreement());
  return text + outcome.note + outcome.budgetSummary;
}

llvm::json::Object describeAsJson(const Outcome &outcome) {
  using namespace llvm::json;
  auto toNumber = [](double x) {
    return std::isfinite(x) ? Value(x) : nullptr;
  };
  Verdict verdict = outcome.verdict.value_or(Verdict());
  Object outputs;
  for (const OutputVerdict &output : verdict.outputs)
    outputs[fixUTF8(output.name)] = Object{
        {"sqnr", toNumber(output.sqnr.value_or(NAN))},
        {"varying_sqnr", toNumber(output.varyingSqnr)},
        {"agreement", output.sqnr ? nullptr : toNumber(output.agreement)},
        {"kl_divergence",
         toNumber(output.divergence ? output.divergence->getMean() : NAN)}};
  Object repaired;
  for (const Rule &change : outcome.changes)
    repaired[fixUTF8(change.name)] = change.settings.explain();
  return Object{{"runs", verdict.runs},
                {"outputs", std::move(outputs)},
                {"repaired", std::move(repaired)}};
}

llvm::Expected<std::string> writeRecipe(const Outcome &outcome,
                                        const AnnotatePassOptions &options) {
  return extendRecipe(options.recipe,
                      {"Written by qopt quantize. With the same data, --recipe "
                       "gives the same model.\n" +
                           outcome.budgetSummary,
                       options.method, options.dynamic, options.effort,
                       options.reduceRange, outcome.changes, outcome.weights,
                       options.integerOnly});
}

} // namespace qopt
