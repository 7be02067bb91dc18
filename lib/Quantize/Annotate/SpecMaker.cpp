#include "Quantize/Annotate/SpecMaker.h"

#include "IR/Analysis/Precision.h"
#include "IR/Dialect/Annotations.h"
#include "IR/Dialect/Types.h"

using namespace mlir;

namespace qopt {

/// The spec for a result that never leaves `range`. As in other frameworks, the
/// top of the range is given up so that the scale is a power of two.
static Attribute makeFixedSpec(CodesAttr codes, Range range) {
  double scale =
      (range.max - range.min) / (codes.getMax() - codes.getMin() + 1);
  return FixedSpecAttr::get(codes.getContext(), codes,
                            Builder(codes.getContext()).getF64FloatAttr(scale),
                            codes.getMin() -
                                static_cast<int32_t>(range.min / scale));
}

Attribute SpecMaker::make(SpecSettings settings, const SpecSettings &asked,
                          int64_t channelAxis) {
  if (isBroken)
    return {};
  settings.override(asked);
  // TOSA's 16-bit codes have no zero point.
  if (recipe.isIntegerOnly == true && isWide(settings.type)) {
    settings.type = CodeType::I16;
    settings.scheme = Scheme::Symmetric;
  }
  Attribute spec = settings.makeSpec(context, channelAxis);
  isBroken = !spec;
  return spec;
}

SpecSettings SpecMaker::getAsked(OpOperand &use) const {
  Operation *op = use.getOwner();
  OpSettings settings = recipe.applyRules(op);
  if (settings.precision == Rung::Int16 && use.getOperandNumber() == 0 &&
      getRole(op) == Role::Contraction)
    settings.activations.override(
        {.type = CodeType::I16, .location = op->getLoc()});
  return settings.activations;
}

Attribute SpecMaker::forActivation(const SpecSettings &asked, Value value) {
  return make(recipe.activations, asked, getRank(value) - 1);
}

Attribute SpecMaker::forResult(const SpecSettings &asked, Operation *op) {
  Attribute spec = forActivation(asked, op->getResult(0));
  std::optional<Range> range = cast<QuantizableOpInterface>(op).getFixedRange();
  auto plain = dyn_cast_or_null<PlainSpecAttr>(spec);
  if (!range || !plain || asked.method)
    return spec;
  if (plain.getScheme() == Scheme::Symmetric)
    range->min = -range->max;
  return makeFixedSpec(plain.getCodes(), *range);
}

Attribute SpecMaker::forDynamicUse(OpOperand &use) {
  Operation *op = use.getOwner();
  Attribute spec = forActivation(getAsked(use), use.get());
  if (!spec)
    return {};
  auto dynamic = DynamicSpecAttr::getChecked(
      [&] { return emitError(op->getLoc()); }, context, getSpecCodes(spec),
      ArrayRef(getScaleAxes(use)));
  isBroken = !dynamic;
  return dynamic;
}

Attribute SpecMaker::forWeight(Operation *op) {
  SpecSettings defaults = recipe.weights;
  // Two products of such codes with any u8 fit the i16 that AVX2 sums them in.
  if (recipe.reducesRange == true && getRole(op) == Role::Contraction) {
    CodeRange range = defaults.range.value_or(getFullRange(*defaults.type));
    defaults.range = {std::max(range.min, -63), std::min(range.max, 63)};
  }
  return make(defaults, recipe.applyRules(op).weights,
              cast<QuantizableOpInterface>(op).getWeightOperand()->channelAxis);
}

} // namespace qopt
