// A table for 16-bit codes has an entry for every 128th, and interpolates. The
// 8-bit codes of a curve fall on those same points.

#include "Export/Tosa/Lowering.h"

using namespace mlir;

namespace qopt::tosa_export {

static constexpr int64_t middle = Curve::points / 2, stepsBetween = 128;

Curve Curve::of(Value codes, const Coding &coding) {
  Curve curve{codes, coding};
  double step = coding.scale * (coding.bits == 8 ? 1 : stepsBetween);
  for (int64_t point : llvm::seq(points))
    curve.values.push_back((point - middle) * step);
  return curve;
}

Fixed lookUp(TosaBuilder &b, const Curve &curve, double bound) {
  SmallVector<int64_t> entries;
  Coding coding;
  // Neighbouring entries must differ by what 16 bits hold.
  for (int64_t top : {INT16_MAX, INT16_MAX / 2}) {
    coding = {16, std::max(bound, 1e-30) / top, 0, -top, top};
    entries = llvm::map_to_vector(curve.values,
                                  [&](float y) { return coding.encode(y); });
    if (std::ranges::adjacent_find(entries, [](int64_t lhs, int64_t rhs) {
          return std::abs(lhs - rhs) > INT16_MAX;
        }) == entries.end())
      break;
  }
  Value codes = curve.codes;
  if (getBits(codes) == 8)
    codes = b.rescale(codes, double{stepsBetween}, curve.coding.zeroPoint, 16);
  return Fixed::of(
      b.emit<tosa::TableOp>(getShape(codes), b.getI32Type(),
                            {codes, b.constant(16, Curve::points, entries)}),
      coding.scale / stepsBetween, bound);
}

Value lookUp(TosaBuilder &b, const Curve &curve, const Coding &coding) {
  if (getBits(curve.codes) > 8 || coding.bits > 8)
    return encode(b, lookUp(b, curve, coding.getBound()), coding);
  auto entries = llvm::map_to_vector(
      llvm::seq<int64_t>(INT8_MIN, INT8_MAX + 1), [&](int64_t code) {
        return coding.encode(
            curve.values[middle + code - curve.coding.zeroPoint]);
      });
  return b.emit<tosa::TableOp>(
      getShape(curve.codes), b.getI8Type(),
      {curve.codes, b.constant(8, std::ssize(entries), entries)});
}

} // namespace qopt::tosa_export
