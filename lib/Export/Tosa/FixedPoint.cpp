#include "Export/Tosa/FixedPoint.h"

#include "IR/Dialect/Codes.h"

using namespace mlir;

namespace qopt::tosa_export {

Coding Coding::of(const Quantization &quantization, int64_t channel) {
  auto bits = static_cast<unsigned>(getBitWidth(quantization.type));
  int64_t offset = isUnsigned(quantization.type) ? llvm::minIntN(bits) : 0;
  QParams params = quantization.getChannel(channel);
  return {bits, params.scale, params.zeroPoint + offset,
          quantization.codes.min + offset, quantization.codes.max + offset};
}

int64_t Coding::encode(double value) const {
  return std::isnan(value)
             ? zeroPoint
             : static_cast<int64_t>(std::clamp<double>(
                   std::nearbyint(value / scale) + zeroPoint, low, high));
}

Fixed Fixed::of(Value codes, const Coding &coding) {
  return {{codes},
          Shape(getShape(codes)),
          {coding.scale},
          coding.zeroPoint,
          coding.getBound()};
}

Fixed Fixed::of(Value sums, double scale, double bound) {
  return {{sums}, Shape(getShape(sums)), {scale}, 0, bound};
}

Fixed Fixed::of(Tensor constant) {
  Fixed fixed{.shape = Shape(constant.getShape())};
  for (float value : constant.getValues<float>())
    if (std::isfinite(value))
      fixed.bound = std::max<double>(fixed.bound, std::abs(value));
  fixed.constant = std::move(constant);
  return fixed;
}

Coding Fixed::getCoding() const {
  unsigned bits = getBits(parts[0]);
  return {bits, scales[0], zeroPoint, llvm::minIntN(bits), llvm::maxIntN(bits)};
}

Coding fit32Bits(double bound) {
  constexpr int64_t bits = 28;
  // A power of two keeps whole numbers exact.
  return {.scale =
              std::exp2(std::ceil(std::log2(std::max(bound, 1e-30))) - bits)};
}

Value encode(TosaBuilder &b, const Fixed &x, const Coding &coding) {
  if (x.constant)
    return b.constant(coding.bits, x.shape,
                      llvm::map_to_vector<0>(
                          x.constant->getValues<float>(), [&](double value) {
                            return coding.encode(
                                std::clamp(value, -x.bound, x.bound));
                          }));
  SmallVector<Value> parts;
  ArrayRef<double> scales = x.scales;
  for (Value part : x.parts) {
    size_t count = x.scales.size() == 1 ? 1 : getShape(part).back();
    auto ratios =
        llvm::map_to_vector(scales.take_front(count),
                            [&](double scale) { return scale / coding.scale; });
    scales = scales.drop_front(x.scales.size() == 1 ? 0 : count);
    if (ratios != ArrayRef(1.0) || getBits(part) != coding.bits ||
        x.zeroPoint != coding.zeroPoint)
      part =
          b.rescale(part, ratios, x.zeroPoint, coding.bits, coding.zeroPoint);
    parts.push_back(b.clamp(part, coding.encode(x.low), coding.encode(x.high)));
  }
  return b.reshape(b.concat(parts, getRank(parts[0]) - 1), x.shape);
}

Fixed widen(TosaBuilder &b, const Fixed &x) {
  Coding coding =
      x.isPlain() ? Coding{.scale = x.scales[0]} : fit32Bits(x.bound);
  return Fixed::of(encode(b, x, coding), coding.scale, x.bound);
}

Fixed narrow(TosaBuilder &b, const Fixed &x) {
  Coding coding{16, std::max(x.bound, 1e-30) / INT16_MAX, 0, -INT16_MAX,
                INT16_MAX};
  return x.constant ? Fixed::of(encode(b, x, coding), coding) : x;
}

Fixed add(TosaBuilder &b, const Fixed &x, const Fixed &y, bool subtracts) {
  Coding common = fit32Bits(x.bound + y.bound);
  SmallVector<Value> terms = {encode(b, x, common), encode(b, y, common)};
  return Fixed::of(subtracts ? b.map<tosa::SubOp>(terms)
                             : b.map<tosa::AddOp>(terms),
                   common.scale, x.bound + y.bound);
}

Fixed scale(TosaBuilder &b, Fixed x, ArrayRef<float> factors) {
  bool isPositive =
      llvm::all_of(factors, [](float factor) { return factor > 0; });
  if (!isPositive || x.constant ||
      (factors.size() > 1 && (std::isfinite(x.low) || std::isfinite(x.high))))
    x = widen(b, x);
  if (!isPositive) {
    auto signs = llvm::map_to_vector(factors, [](float factor) -> int64_t {
      return (factor > 0) - (factor < 0);
    });
    Value vector = b.constant(32, std::ssize(signs), signs);
    x.parts[0] = b.reshape(b.multiply(x.parts[0], vector), x.shape);
  }
  x.scales.resize(std::max(x.scales.size(), factors.size()),
                  double(x.scales[0]));
  double largest = 0;
  for (auto [channel, scale] : llvm::enumerate(x.scales)) {
    double magnitude = std::abs(factors[channel % factors.size()]);
    largest = std::max(largest, magnitude);
    scale *= std::max(magnitude, 1e-30);
  }
  x.bound *= largest;
  if (largest > 0) {
    x.low *= largest;
    x.high *= largest;
  }
  return x;
}

Fixed multiply(TosaBuilder &b, const Fixed &x, const Fixed &y) {
  return Fixed::of(b.multiply(widen(b, x).parts[0], widen(b, y).parts[0]),
                   x.scales[0] * y.scales[0], x.bound * y.bound);
}

Fixed divide(TosaBuilder &b, const Fixed &x, const Fixed &y) {
  Coding fine = fit32Bits(x.bound);
  Value divisor = widen(b, y).parts[0];
  // TOSA leaves a division by 0 undefined.
  divisor = b.map<tosa::SelectOp>(
      {b.map<tosa::EqualOp>({divisor, b.number(0)}, b.getI1Type()), b.number(1),
       divisor});
  return Fixed::of(b.map<tosa::IntDivOp>({encode(b, x, fine), divisor}),
                   fine.scale / y.scales[0], x.bound / y.scales[0]);
}

} // namespace qopt::tosa_export
