// The three forms of a comparison.

#include "Inspect/Compare/Compare.h"
#include "Inspect/Explain/Table.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <cmath>

namespace json = llvm::json;

namespace qopt {
namespace {

/// Page.html, with its style and script.
constexpr llvm::StringLiteral page =
#include "Inspect/Compare/Page.inc"
    ;

struct RankedLayer {
  const LayerError *layer = nullptr;
  size_t position = 0;
  /// Of all the layers' noise.
  double share = 0;
  double weightShare = 0;
};

std::vector<RankedLayer> rankLayers(const Attribution &attribution) {
  double total = 0;
  for (const LayerError &layer : attribution.layers)
    total += layer.getCausedNoise();
  total = total > 0 ? total : 1;
  std::vector<RankedLayer> ranked;
  for (auto [position, layer] : llvm::enumerate(attribution.layers))
    ranked.push_back({&layer, position, layer.getCausedNoise() / total,
                      layer.weightNoise / total});
  llvm::sort(ranked, [](const RankedLayer &lhs, const RankedLayer &rhs) {
    return std::pair(-lhs.share, lhs.position) <
           std::pair(-rhs.share, rhs.position);
  });
  return ranked;
}

std::string formatSqnr(double decibels) {
  if (std::isinf(decibels))
    return decibels > 0 ? "exact" : "not finite";
  return llvm::formatv("{0:F1} dB", decibels);
}

/// Keeps a name from breaking the table or steering the terminal.
std::string withoutControls(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return llvm::isASCII(c) && !llvm::isPrint(c); }, '?');
  return name;
}

void printScore(const Comparison &comparison, llvm::raw_ostream &stream) {
  const Score &score = comparison.score;
  stream << "runs: " << score.getRuns() << '\n';
  for (auto [number, port] : llvm::enumerate(comparison.outputs))
    if (port.type == ElementType::F32 && !comparison.carried.contains(number))
      stream << "SQNR of '" << withoutControls(port.name)
             << "': " << formatSqnr(score.getSqnr(number)) << '\n';
  for (const auto &[number, divergence] : comparison.divergences)
    stream << llvm::formatv("KL divergence of '{0}': {1:F5}\n",
                            withoutControls(comparison.outputs[number].name),
                            divergence.getMean());
  if (std::optional<double> agreement = score.getAgreement())
    stream << llvm::formatv("top-1 agreement: {0:P2}\n", *agreement);
  if (score.getLabelled() == 0)
    return;
  auto [low, high] = score.getInterval();
  stream << llvm::formatv("accuracy: {0:P2} in float, {1:P2} quantized\n",
                          score.getFloatAccuracy(), score.getAccuracy())
         << llvm::format(
                "difference: %+.2f points (95%% interval: %+.2f to %+.2f)\n",
                100 * score.getDifference(), 100 * low, 100 * high);
}

/// JSON has no infinities.
json::Value finiteOrNull(double value) {
  return std::isfinite(value) ? json::Value(value) : nullptr;
}

json::Value toText(llvm::StringRef text) {
  return json::isUTF8(text) ? text.str() : json::fixUTF8(text);
}

json::Value describeAccuracy(const Score &score) {
  if (score.getLabelled() == 0)
    return nullptr;
  auto [low, high] = score.getInterval();
  return json::Object{{"samples", score.getLabelled()},
                      {"float", score.getFloatAccuracy()},
                      {"quantized", score.getAccuracy()},
                      {"difference", score.getDifference()},
                      {"interval", json::Array{low, high}}};
}

json::Object describeOutput(const Comparison &comparison, size_t number) {
  json::Object output{
      {"name", toText(comparison.outputs[number].name)},
      {"sqnr_db", finiteOrNull(comparison.score.getSqnr(number))}};
  if (auto found = comparison.divergences.find(number);
      found != comparison.divergences.end()) {
    output["kl_divergence"] = finiteOrNull(found->second.getMean());
    output["top1_agreement"] = found->second.getAgreement();
  }
  return output;
}

json::Object describeComparison(const Comparison &comparison) {
  const Score &score = comparison.score;
  json::Array outputs, layers;
  for (auto [number, port] : llvm::enumerate(comparison.outputs))
    if (port.type == ElementType::F32 && !comparison.carried.contains(number))
      outputs.push_back(describeOutput(comparison, number));
  for (auto [layer, position, share, weightShare] :
       rankLayers(comparison.attribution))
    layers.push_back(json::Object{
        {"name", toText(layer->name)},
        {"op", layer->kind},
        {"position", position},
        {"sqnr_alone_db", finiteOrNull(toSqnr(layer->getCausedNoise()))},
        {"share", share},
        {"weight_share", weightShare},
        {"sqnr_so_far_db", finiteOrNull(toSqnr(layer->noiseSoFar))},
        {"clipped", layer->clipped}});
  return json::Object{{"runs", score.getRuns()},
                      {"sqnr_db", finiteOrNull(score.getSqnr())},
                      {"outputs", std::move(outputs)},
                      {"top1_agreement", score.getAgreement()},
                      {"accuracy", describeAccuracy(score)},
                      {"surveyed_runs", comparison.attribution.surveyedRuns},
                      {"traced_runs", comparison.attribution.probedRuns},
                      {"layers", std::move(layers)}};
}

json::Value describeObserver(const ObserverSummary &observer) {
  constexpr int64_t barCount = 64;
  const Quantization &codes = observer.group.quantization;
  Bars bars = observer.tally.getBars(codes.codes, barCount);
  // Where the scale varies, only codes are common to all values.
  bool isInCodes = codes.axis || observer.group.isDynamic;
  QParams params = isInCodes ? QParams() : codes.params.front();
  auto toAxis = [&](double min, double max) {
    return json::Array{(min - params.zeroPoint) * params.scale,
                       (max - params.zeroPoint) * params.scale};
  };
  json::Array members;
  for (const GroupMember &member : observer.members)
    members.push_back(json::Object{{"value", toText(member.value)},
                                   {"why", toText(member.why)}});
  return json::Object{{"name", toText(observer.group.name)},
                      {"layer", observer.layer},
                      {"weight", observer.isWeight},
                      {"type", stringifyCodeType(codes.type)},
                      {"scales", observer.group.isDynamic ? "dynamic"
                                 : codes.axis             ? "channel"
                                                          : "tensor"},
                      {"scale", params.scale},
                      {"zero_point", params.zeroPoint},
                      {"range", toAxis(codes.codes.min, codes.codes.max)},
                      {"span", toAxis(bars.span.min, bars.span.max)},
                      {"counts", json::Array(bars.counts)},
                      {"clipped", observer.tally.getClippedShare()},
                      {"members", std::move(members)}};
}

json::Object describePage(const Comparison &comparison, llvm::StringRef title) {
  json::Array floats, kernels;
  for (const OpExplanation &op : comparison.explanation.ops)
    if (!op.floatReason.empty())
      floats.push_back(json::Object{{"name", toText(op.name)},
                                    {"op", op.kind},
                                    {"why", toText(op.floatReason)}});
  for (const KernelTime &kernel : comparison.kernels)
    kernels.push_back(json::Object{{"name", toText(kernel.name)},
                                   {"kernel", kernel.kernel},
                                   {"ms", kernel.milliseconds}});
  json::Object data = describeComparison(comparison);
  data["title"] = toText(title);
  data["observers"] = json::Array(
      llvm::map_range(comparison.attribution.observers, describeObserver));
  data["floats"] = std::move(floats);
  data["kernels"] = std::move(kernels);
  data["float_ms"] = comparison.floatMilliseconds;
  data["target"] = comparison.target;
  data["threads"] = comparison.threads;
  return data;
}

} // namespace

void printAsTable(const Comparison &comparison, llvm::raw_ostream &stream) {
  printScore(comparison, stream);
  constexpr size_t maxListed = 20;
  std::vector<RankedLayer> ranked = rankLayers(comparison.attribution);
  if (ranked.empty())
    return;
  std::vector<TableRow> rows = {{"layer", "op", "SQNR alone", "share",
                                 "weights", "SQNR so far", "clipped"}};
  for (auto [layer, position, share, weightShare] :
       llvm::ArrayRef(ranked).take_front(maxListed))
    rows.push_back({withoutControls(layer->name), layer->kind,
                    formatSqnr(toSqnr(layer->getCausedNoise())),
                    llvm::formatv("{0:P1}", share),
                    llvm::formatv("{0:P1}", weightShare),
                    formatSqnr(toSqnr(layer->noiseSoFar)),
                    llvm::formatv("{0:P3}", layer->clipped)});
  stream << '\n';
  printTable(rows, stream);
  if (ranked.size() > maxListed)
    stream << "and " << ranked.size() - maxListed
           << " more; --json and --html list them all\n";
}

void printAsJson(const Comparison &comparison, llvm::raw_ostream &stream) {
  stream << llvm::formatv("{0:2}\n",
                          json::Value(describeComparison(comparison)));
}

void printAsPage(const Comparison &comparison, llvm::StringRef title,
                 llvm::raw_ostream &stream) {
  auto [head, rest] = page.split("{{data}}");
  std::string data =
      llvm::formatv("{0}", json::Value(describePage(comparison, title)));
  // With no '<' in the data, no name can end the element that holds it.
  stream << head << llvm::join(llvm::split(data, '<'), "\\u003c") << rest;
}

} // namespace qopt
