#include "Export/Tosa/Lowering.h"

#include "IR/Dialect/Constants.h"
#include "IR/Interpreter/Interpreter.h"
#include "IR/Interpreter/Scalar.h"

using namespace mlir;

namespace qopt::tosa_export {
namespace {

/// A layer's weights as a row of codes for each output, and its biases in the
/// scale of its sums.
struct Filter {
  int64_t outputs = 0;
  int64_t zeroPoint = 0;
  SmallVector<int64_t, 0> codes, biases;
  /// Of the sums.
  SmallVector<double, 1> scales;
  double bound = 0;
};

/// The codes behind a constant weight whose scales vary along `axis` at most.
Value findCodes(Value weight, int64_t axis) {
  auto dequantize = weight.getDefiningOp<DequantizeOp>();
  if (!dequantize || !isConstant(dequantize.getInput()))
    return {};
  Quantization quantization = Quantization::of(dequantize.getInput());
  bool isEven = llvm::all_of(quantization.params, [&](QParams channel) {
    return channel.zeroPoint == quantization.params[0].zeroPoint;
  });
  return isEven && Coding::of(quantization).bits == 8 &&
                 quantization.axis.value_or(axis) == axis
             ? dequantize.getInput()
             : Value();
}

/// The weight has its outputs on its first axis, or else on its last.
std::optional<Filter> readFilter(Value weight, Value bias, bool areOutputsFirst,
                                 const Fixed &x) {
  int64_t axis = areOutputsFirst ? 0 : getRank(weight) - 1;
  Value codes = findCodes(weight, axis);
  Filter filter{getShape(weight)[axis]};
  std::optional<Tensor> biases =
      bias ? evaluateConstant(bias) : Tensor(ElementType::F32, filter.outputs);
  if (!codes || !biases)
    return std::nullopt;
  Tensor contents = readConstant(codes);
  Quantization quantization = Quantization::of(codes);
  filter.zeroPoint = Coding::of(quantization).zeroPoint;
  int64_t depth = contents.size() / filter.outputs;
  double maxBias = std::exp2(getBits(x.parts[0]) == 8 ? 30 : 38);
  for (auto [output, offset] : llvm::enumerate(biases->getValues<float>())) {
    QParams params = quantization.getChannel(output);
    // A bias that would overflow gets room from coarser weights.
    double coarser = std::max(1.0, std::abs(offset) /
                                       (x.scales[0] * params.scale) / maxBias);
    double magnitudes = 0;
    for (int64_t at : llvm::seq(depth)) {
      int64_t index =
          areOutputsFirst ? output * depth + at : at * filter.outputs + output;
      int64_t centered = std::llround(
          (reference::load(contents, index).integer - params.zeroPoint) /
          coarser);
      filter.codes.push_back(centered + filter.zeroPoint);
      magnitudes += std::abs(centered);
    }
    filter.scales.push_back(x.scales[0] * params.scale * coarser);
    filter.biases.push_back(std::llround(offset / filter.scales.back()));
    filter.bound =
        std::max(filter.bound, magnitudes * params.scale * coarser * x.bound +
                                   std::abs(offset));
  }
  return filter;
}

class Convolver {
public:
  Convolver(TosaBuilder &b, const Fixed &x, const Filter &filter,
            FittedWindow fitted)
      : b(b), x(x), filter(filter), fitted(std::move(fitted)),
        sumBits(getBits(x.parts[0]) == 8 ? 32 : 48) {}

  Fixed run(int64_t groups, ArrayRef<int64_t> shape) {
    Fixed sums{
        .shape = Shape(shape), .scales = filter.scales, .bound = filter.bound};
    int64_t channels = getShape(fitted.image).back();
    if (groups == channels && groups > 1 && fitted.window.size() == 2 &&
        !isTransposed())
      sums.parts.push_back(convolveDepthwise(channels));
    else
      for (int64_t group : llvm::seq(groups))
        sums.parts.push_back(convolveGroup(group, groups));
    return sums;
  }

  bool isTransposed() const {
    return llvm::any_of(fitted.window, [](const WindowAxis &axis) {
      return axis.inputDilation > 1;
    });
  }

private:
  template <typename Op>
  Value emit(Value image, Value weight, ArrayRef<int64_t> biases) {
    SmallVector<NamedAttribute> attributes = {
        {"acc_type", TypeAttr::get(b.getIntegerType(sumBits))}};
    if constexpr (std::is_same_v<Op, tosa::TransposeConv2DOp>) {
      Shape spread, pad;
      for (const WindowAxis &axis : fitted.window) {
        spread.push_back(axis.inputDilation);
        pad.append({axis.before + 1 - axis.size, axis.after + 1 - axis.size});
      }
      attributes.append({b.list("stride", spread), b.list("out_pad", pad)});
    } else {
      attributes.append({b.list("stride", fitted.stride),
                         b.list("pad", fitted.pad),
                         b.list("dilation", fitted.dilation)});
    }
    Shape shape = fitted.shape;
    shape.back() = std::ssize(biases);
    return b.emit<Op>(shape, b.getIntegerType(sumBits),
                      {image, weight, b.constant(sumBits, shape.back(), biases),
                       b.number(x.zeroPoint, getBits(image)),
                       b.number(filter.zeroPoint, 8)},
                      attributes);
  }

  Value convolveDepthwise(int64_t channels) {
    int64_t taps = countElements(fitted.size);
    auto codes = llvm::map_to_vector<0>(
        llvm::seq(taps * filter.outputs), [&](int64_t at) {
          return filter.codes[at % filter.outputs * taps + at / filter.outputs];
        });
    Shape shape = {fitted.size[0], fitted.size[1], channels,
                   filter.outputs / channels};
    return emit<tosa::DepthwiseConv2DOp>(
        fitted.image, b.constant(8, shape, codes), filter.biases);
  }

  Value convolveGroup(int64_t group, int64_t groups) {
    int64_t inputs = getShape(fitted.image).back() / groups;
    int64_t outputs = filter.outputs / groups,
            taps = countElements(fitted.size);
    Value image = b.slice(fitted.image, getRank(fitted.image) - 1,
                          group * inputs, inputs);
    auto codes = llvm::map_to_vector<0>(
        llvm::seq(outputs * taps * inputs), [&](int64_t at) {
          int64_t tap = at / inputs % taps;
          // A transposed convolution goes through its window backwards.
          if (isTransposed())
            at += (taps - 1 - 2 * tap) * inputs;
          return filter.codes[group * outputs * taps * inputs + at];
        });
    Shape shape = {outputs};
    shape.append(fitted.size);
    shape.push_back(inputs);
    Value weight = b.constant(8, shape, codes);
    auto biases = ArrayRef(filter.biases).slice(group * outputs, outputs);
    if (isTransposed())
      return emit<tosa::TransposeConv2DOp>(image, weight, biases);
    return fitted.window.size() == 3
               ? emit<tosa::Conv3DOp>(image, weight, biases)
               : emit<tosa::Conv2DOp>(image, weight, biases);
  }

  TosaBuilder &b;
  const Fixed &x;
  const Filter &filter;
  FittedWindow fitted;
  unsigned sumBits;
};

/// `tosa.matmul` takes a batch of each factor, both of one width.
Fixed multiplyMatrices(TosaBuilder &b, Fixed x, Fixed y,
                       ArrayRef<int64_t> shape) {
  unsigned bits = std::max(getBits(x.parts[0]), getBits(y.parts[0]));
  int64_t batch = countElements(shape.drop_back(2)), depth = x.shape.back();
  SmallVector<Value> operands, zeroPoints;
  for (Fixed *factor : {&x, &y}) {
    Coding coding = factor->getCoding();
    if (coding.bits < bits)
      coding = {bits, coding.scale, 0, INT16_MIN, INT16_MAX};
    Shape full(shape.drop_back(2));
    full.append(factor->shape.end() - 2, factor->shape.end());
    operands.push_back(b.reshape(b.broadcast(encode(b, *factor, coding), full),
                                 {batch, full.end()[-2], full.back()}));
    zeroPoints.push_back(b.number(coding.zeroPoint, bits));
  }
  operands.append(zeroPoints);
  Fixed sums = Fixed::of(
      b.emit<tosa::MatMulOp>({batch, shape.end()[-2], shape.back()},
                             b.getIntegerType(bits == 8 ? 32 : 48), operands),
      x.scales[0] * y.scales[0], depth * x.bound * y.bound);
  sums.shape = Shape(shape);
  return sums;
}

} // namespace

Fixed sumWindows(TosaBuilder &b, const Fixed &x, const Window &window,
                 ArrayRef<int64_t> result) {
  FittedWindow fitted(b, x.parts[0], window, result);
  int64_t channels = result.back(), taps = countElements(fitted.size);
  Filter ones{channels,
              0,
              SmallVector<int64_t, 0>(channels * taps, 1),
              SmallVector<int64_t, 0>(channels),
              x.scales,
              x.bound * taps};
  return Convolver(b, x, ones, fitted).run(channels, result);
}

std::optional<Fixed> lower(Lowering &lowering, ConvOp op) {
  Fixed x = lowering.getNarrow(op.getInput(), op);
  std::optional<Filter> filter =
      readFilter(op.getWeight(), op.getBias(), true, x);
  FittedWindow fitted(lowering.b, x.parts[0], getWindow(op), getShape(op));
  if (!filter) {
    lowering.refuse(
        op, "its weight must be a constant of 8-bit codes with one zero "
            "point, and its bias a constant");
    return std::nullopt;
  }
  Convolver convolver(lowering.b, x, *filter, fitted);
  auto isPlain = [](const WindowAxis &axis) {
    return axis.stride == 1 && axis.dilation == 1 &&
           std::min(axis.before, axis.after) >= 0;
  };
  if (convolver.isTransposed()
          ? fitted.window.size() == 2 && llvm::all_of(fitted.window, isPlain)
          : fitted.window.size() <= 3)
    return convolver.run(op.getGroups(), getShape(op));
  lowering.refuse(
      op, "it has up to three dimensions, and a transposed convolution up to "
          "two, without dilation");
  return std::nullopt;
}

std::optional<Fixed> lower(Lowering &lowering, MatMulOp op) {
  TosaBuilder &b = lowering.b;
  Fixed x = lowering.getNarrow(op.getInput(), op);
  // Only a convolution has a bias, and 8-bit weights for a 16-bit input.
  if (auto filter = getRank(op.getWeight()) == 2
                        ? readFilter(op.getWeight(), op.getBias(), false, x)
                        : std::nullopt) {
    int64_t rows = countElements(getShape(op).drop_back());
    FittedWindow fitted(b, b.reshape(x.parts[0], {1, rows, 1, x.shape.back()}),
                        Window(2), {1, rows, 1, filter->outputs});
    return Convolver(b, x, *filter, fitted).run(1, getShape(op));
  }
  Fixed sums = multiplyMatrices(b, x, lowering.getNarrow(op.getWeight(), op),
                                getShape(op));
  return op.getBias() ? add(b, sums, lowering.getFixed(op.getBias())) : sums;
}

} // namespace qopt::tosa_export
