// Sums, and the ops that divide a row by one. Each step is sized so that no
// input can overflow 32 bits.

#include "Export/Tosa/Lowering.h"

using namespace mlir;

namespace qopt::tosa_export {

/// Rows of 16-bit values that are longer could overflow their sum.
static constexpr int64_t maxRowLength = 1 << 15;

static bool checkRowLength(Lowering &lowering, Operation *op) {
  if (getShape(op->getResult(0)).back() <= maxRowLength)
    return true;
  lowering.refuse(op, "its rows are longer than " + Twine(maxRowLength));
  return false;
}

std::optional<Fixed> lower(Lowering &lowering, ReduceOp op) {
  Fixed x = lowering.getNarrow(op.getInput(), op);
  double count =
      static_cast<double>(countElements(x.shape)) / countElements(getShape(op));
  Coding coding{.scale =
                    std::max(x.scales[0], fit32Bits(x.bound * count).scale)};
  Value sums = lowering.b.reduce<tosa::ReduceSumOp>(
      encode(lowering.b, x, coding), op.getAxes());
  double factor = op.getCombiner() == Combiner::Mean ? 1 / count : 1;
  return Fixed::of(sums, coding.scale * factor, x.bound * count * factor);
}

/// `tosa.avg_pool2d` would round to the scale of its input.
std::optional<Fixed> lower(Lowering &lowering, PoolOp op) {
  TosaBuilder &b = lowering.b;
  Window window = getWindow(op);
  if (window.size() > 2) {
    lowering.refuse(op, "its pools have up to two dimensions");
    return std::nullopt;
  }
  Fixed sums = sumWindows(b, lowering.getNarrow(op.getInput(), op), window,
                          getShape(op));
  if (op.getCombiner() == Combiner::Sum)
    return sums;
  SmallVector<int64_t> counts = {1};
  for (auto [number, axis] : llvm::enumerate(window)) {
    SmallVector<int64_t> longer;
    for (int64_t outer : counts)
      for (int64_t position : llvm::seq(getShape(op)[number + 1]))
        longer.push_back(
            outer * llvm::count_if(llvm::seq(axis.size), [&](int64_t tap) {
              int64_t at =
                  position * axis.stride + tap * axis.dilation - axis.before;
              return at >= 0 && at < getShape(op.getInput())[number + 1];
            }));
    counts = std::move(longer);
  }
  int64_t least = std::max<int64_t>(*llvm::min_element(counts), 1);
  if (!llvm::all_equal(counts)) {
    constexpr int64_t shift = 30;
    for (int64_t &count : counts)
      count = (least << shift) / std::max(count, least);
    Shape image(getShape(op).drop_front());
    image.back() = 1;
    sums = widen(b, sums);
    sums.parts[0] =
        b.multiply(sums.parts[0], b.constant(32, image, counts), shift);
  }
  return scale(b, sums, 1.0F / least);
}

std::optional<Fixed> lower(Lowering &lowering, SoftmaxOp op) {
  if (!checkRowLength(lowering, op))
    return std::nullopt;
  TosaBuilder &b = lowering.b;
  int64_t last = getRank(op) - 1;
  Fixed x = lowering.getFixed(op.getInput());
  Coding common = fit32Bits(2 * x.bound);
  Value scores = encode(b, x, common);
  Value below =
      b.map<tosa::SubOp>({scores, b.reduce<tosa::ReduceMaxOp>(scores, last)});

  // The table spans the exponents from -16 to 0.
  constexpr double span = 16;
  Coding exponents{16, span / 65536, 0, INT16_MIN, INT16_MAX};
  below = b.clamp(below, common.encode(-span), INT32_MAX);
  Value steps = b.rescale(below, common.scale / exponents.scale, 0, 32);
  Curve exp = Curve::of(
      b.rescale(b.map<tosa::AddOp>({steps, b.number(INT16_MAX)}), 1.0, 0, 16),
      exponents);
  for (float &value : exp.values)
    value = std::exp(value - span / 2);
  Value powers = lookUp(b, exp, 1.0).parts[0];

  // The largest power has 22 bits. As many are kept as the sum has room for.
  int64_t dropped = std::max(llvm::Log2_64_Ceil(getShape(op).back()), 8U) - 8;
  powers = b.shiftRight(powers, b.number(dropped));
  Value sum = b.reduce<tosa::ReduceSumOp>(powers, last);
  // The sum is cut to 15 bits, so that its reciprocal has as many.
  Value zeros = b.map<tosa::SubOp>({b.map<tosa::ClzOp>(sum), b.number(1)});
  Value top =
      b.shiftRight(b.map<tosa::LogicalLeftShiftOp>({sum, zeros}), b.number(16));
  Value inverse = b.map<tosa::IntDivOp>({b.number(1 << 30), top});
  Value shares =
      b.multiply(b.map<tosa::LogicalLeftShiftOp>({powers, zeros}), inverse, 18);
  return Fixed::of(shares, std::exp2(-28), 1);
}

/// Divides each row by the root of its mean square plus `epsilon`. The values
/// have up to 25 bits.
static Fixed normalize(TosaBuilder &b, Value x, double scale, double epsilon) {
  int64_t last = getRank(x) - 1, length = getShape(x).back();
  Value floor = b.number(
      std::clamp<double>(std::round(std::sqrt(epsilon) / scale), 1, 1 << 29));
  // Each row is shifted so that its largest value, or the floor, has 15 bits.
  Value largest = b.map<tosa::MaximumOp>(
      {b.reduce<tosa::ReduceMaxOp>(b.map<tosa::AbsOp>(x), last), floor});
  Value zeros = b.map<tosa::SubOp>({b.map<tosa::ClzOp>(largest), b.number(1)});
  auto align = [&](Value value) {
    return b.shiftRight(b.map<tosa::LogicalLeftShiftOp>({value, zeros}),
                        b.number(16));
  };
  x = align(x);
  floor = align(floor);

  int64_t shift = llvm::Log2_64_Ceil(length) + 1;
  Value squares = b.map<tosa::AddOp>(
      {b.reduce<tosa::ReduceSumOp>(b.multiply(x, x, shift), last),
       b.multiply(floor, b.multiply(floor, b.number(length)), shift)});
  // Heron's method, from the power of two that is nearest to the root.
  Value bits = b.map<tosa::SubOp>({b.number(31), b.map<tosa::ClzOp>(squares)});
  Value root = b.map<tosa::LogicalLeftShiftOp>(
      {b.number(1), b.shiftRight(bits, b.number(1))});
  for (int left = 3; left > 0; --left)
    root = b.shiftRight(
        b.map<tosa::AddOp>({root, b.map<tosa::IntDivOp>({squares, root})}),
        b.number(1));
  Value inverse = b.map<tosa::IntDivOp>({b.number(1 << 30), root});
  return Fixed::of(b.multiply(x, inverse, 10),
                   std::exp2(-20) * std::sqrt(length / std::exp2(shift)),
                   std::sqrt(length));
}

/// With 8 more bits, for the mean's fraction.
static Fixed readRows(Lowering &lowering, Operation *op) {
  Fixed x = lowering.getNarrow(op->getOperand(0), op);
  Coding fine{.scale =
                  x.scales[0] / (getBits(x.parts[0]) == 8 ? 1 << 15 : 1 << 8)};
  return Fixed::of(encode(lowering.b, x, fine), fine.scale, x.bound);
}

std::optional<Fixed> lower(Lowering &lowering, LayerNormOp op) {
  if (!checkRowLength(lowering, op))
    return std::nullopt;
  TosaBuilder &b = lowering.b;
  Fixed x = readRows(lowering, op),
        whole = widen(b, lowering.getNarrow(op.getInput(), op));
  Value sum = b.reduce<tosa::ReduceSumOp>(whole.parts[0], getRank(op) - 1);
  Value mean = b.rescale(
      sum, whole.scales[0] / x.scales[0] / getShape(op).back(), 0, 32);
  return normalize(b, b.map<tosa::SubOp>({x.parts[0], mean}), x.scales[0],
                   op.getEpsilon().convertToDouble());
}

std::optional<Fixed> lower(Lowering &lowering, RmsNormOp op) {
  if (!checkRowLength(lowering, op))
    return std::nullopt;
  Fixed x = readRows(lowering, op);
  return normalize(lowering.b, x.parts[0], x.scales[0],
                   op.getEpsilon().convertToDouble());
}

} // namespace qopt::tosa_export
