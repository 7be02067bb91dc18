#include "Quantize/Recipe/Recipe.h"

#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Types.h"

using namespace mlir;

namespace qopt {

template <typename T>
static void update(std::optional<T> &field, const std::optional<T> &later) {
  if (later)
    field = later;
}

void SpecSettings::override(const SpecSettings &later) {
  // Some fields would contradict, or hide, what is said now.
  if (later.type && later.type != type)
    range.reset();
  if (later.method || later.scheme || later.granularity) {
    scale.reset();
    zeroPoint.reset();
  }
  update(type, later.type);
  update(range, later.range);
  update(scheme, later.scheme);
  update(granularity, later.granularity);
  update(axis, later.axis);
  update(method, later.method);
  update(percentile, later.percentile);
  update(scale, later.scale);
  update(dynamic, later.dynamic);
  update(zeroPoint, later.zeroPoint);
  isBlockwise |= later.isBlockwise;
  update(blockSize, later.blockSize);
  update(bits, later.bits);
  if (later.location)
    location = later.location;
}

Attribute SpecSettings::makeSpec(MLIRContext *context,
                                 int64_t channelAxis) const {
  auto emitError = [&] {
    return mlir::emitError(location ? Location(location)
                                    : UnknownLoc::get(context));
  };
  CodeRange used = range.value_or(getFullRange(*type));
  auto codes =
      CodesAttr::getChecked(emitError, context, *type, used.min, used.max);
  if (!codes)
    return {};
  Builder builder(context);
  if (scale)
    return FixedSpecAttr::getChecked(emitError, context, codes,
                                     builder.getF64FloatAttr(*scale),
                                     zeroPoint.value_or(0));
  if (zeroPoint) {
    emitError() << "a 'zero_point' needs a 'scale'";
    return {};
  }
  std::optional<int64_t> specAxis;
  if (granularity == Granularity::Channel)
    specAxis = axis.value_or(channelAxis);
  Method fallback = specAxis ? Method::MinMax : defaultMethod;
  return PlainSpecAttr::getChecked(
      emitError, context, codes, *scheme, specAxis, method.value_or(fallback),
      percentile ? builder.getF64FloatAttr(*percentile) : FloatAttr());
}

void OpSettings::override(const OpSettings &later) {
  update(quantize, later.quantize);
  update(allowImplicitSharing, later.allowImplicitSharing);
  update(rowwise, later.rowwise);
  update(precision, later.precision);
  update(floatResult, later.floatResult);
  if (!later.reason.empty())
    reason = later.reason;
  activations.override(later.activations);
  weights.override(later.weights);
}

std::string OpSettings::explain() const {
  constexpr std::array<StringRef, rungNames.size()> rungs = {
      "", "scales for each channel", "dynamic scales", "16-bit activations",
      "float"};
  SmallVector<StringRef, 2> what;
  if (precision > Rung::Static)
    what.push_back(rungs[llvm::to_underlying(*precision)]);
  if (floatResult == true)
    what.push_back("a float result");
  return (llvm::join(what, " and ") + (what.empty() ? "" : ", since ") + reason)
      .str();
}

bool Rule::matches(Operation *op) const {
  if (!kind.empty() && kind != getKind(op))
    return false;
  // Exporters' names may hold brackets, which a glob would misread.
  StringRef source = getSourceName(op);
  return name.empty() || name == source || (glob && glob->match(source));
}

Recipe::Recipe() {
  activations.type = CodeType::U8;
  activations.scheme = Scheme::Affine;
  activations.defaultMethod = Method::Mse;
  weights.type = CodeType::I8;
  weights.range = CodeRange{-127, 127};
  weights.scheme = Scheme::Symmetric;
  weights.granularity = Granularity::Channel;
}

OpSettings Recipe::applyRules(ArrayRef<Operation *> ops) const {
  OpSettings settings;
  for (const Rule &rule : rules)
    if (llvm::any_of(ops, [&](Operation *op) { return rule.matches(op); }))
      settings.override(rule.settings);
  return settings;
}

SpecSettings Recipe::getActivations(Operation *op) const {
  SpecSettings settings = activations;
  settings.override(applyRules(op).activations);
  return settings;
}

bool Recipe::usesBlocks() const {
  return roundsCache || weights.isBlockwise ||
         llvm::any_of(rules, [](const Rule &rule) {
           return rule.settings.weights.isBlockwise;
         });
}

std::string suggestNearest(StringRef word, ArrayRef<StringRef> candidates) {
  const StringRef *nearest =
      llvm::min_element(candidates, [&](StringRef lhs, StringRef rhs) {
        return word.edit_distance_insensitive(lhs) <
               word.edit_distance_insensitive(rhs);
      });
  if (nearest == candidates.end())
    return {};
  return ("; did you mean '" + *nearest + "'?").str();
}

void Recipe::warnOfIdleRules(Operation *root) const {
  if (rules.empty() || hasWarnedOfRules)
    return;
  SmallVector<Operation *> ops;
  root->walk([&](QuantizableOpInterface op) { ops.push_back(op); });
  for (const Rule &rule : rules) {
    if (llvm::any_of(ops, [&](Operation *op) { return rule.matches(op); }))
      continue;
    SmallVector<StringRef> kinds, names;
    for (Operation *op : ops) {
      kinds.push_back(getKind(op));
      if ((rule.kind.empty() || rule.kind == kinds.back()) &&
          !getSourceName(op).empty())
        names.push_back(getSourceName(op));
    }
    InFlightDiagnostic warning =
        emitWarning(rule.location, "this rule matches no op");
    if (!rule.kind.empty() && !llvm::is_contained(kinds, rule.kind))
      warning << suggestNearest(rule.kind, kinds);
    else
      warning << suggestNearest(rule.name, names);
  }
}

} // namespace qopt
