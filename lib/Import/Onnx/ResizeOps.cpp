// Resizing, one axis at a time, as weighted sums of gathers.

#include "Import/Onnx/Interpolation.h"
#include "Import/Onnx/Operators.h"
#include "Import/Onnx/Resampling.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

#include <cmath>

using namespace mlir;

namespace qopt::onnx_import {

namespace {

/// What the inputs ask of one axis.
struct Request {
  int64_t axis = 0;
  /// Null if only the scale was given.
  Size size;
  std::optional<double> scale;
  double start = 0;
  double end = 1;

  bool crops() const { return start != 0 || end != 1; }
};

} // namespace

static ResamplingOptions readOptions(Node &node) {
  ResamplingOptions options;
  options.mode = node.getChoice("mode", {"nearest", "linear", "cubic"});
  if (node.getOpset() < 11) {
    options.coordinates = "asymmetric";
    options.rounding = "floor";
    return options;
  }
  options.coordinates =
      node.getChoice("coordinate_transformation_mode",
                     {"half_pixel", "half_pixel_symmetric",
                      "pytorch_half_pixel", "align_corners", "asymmetric",
                      "tf_half_pixel_for_nn", "tf_crop_and_resize"});
  options.rounding =
      node.getChoice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil",
                                      "floor", "ceil"});
  options.cubicCoefficient = node.getFloat("cubic_coeff_a", -0.75F);
  options.excludesOutside = node.getFlag("exclude_outside");
  options.antialiases = node.getFlag("antialias");
  return options;
}

/// Gives all axes the one scale that makes them fit, or cover, their sizes.
static bool keepAspectRatio(Node &node, MutableArrayRef<Request> requests,
                            StringRef policy) {
  ArrayRef<int64_t> shape = getShape(node.input(0));
  SmallVector<double> scales;
  for (const Request &request : requests) {
    std::optional<int64_t> size = getConstantIntValue(request.size);
    if (!size || shape[request.axis] < 1) {
      node.fail("'keep_aspect_ratio_policy' needs static sizes");
      return false;
    }
    scales.push_back(static_cast<double>(*size) / shape[request.axis]);
  }
  for (Request &request : requests) {
    request.scale = policy == "not_larger" ? *llvm::min_element(scales)
                                           : *llvm::max_element(scales);
    request.size =
        node.math.number(std::llround(*request.scale * shape[request.axis]));
  }
  return true;
}

static std::optional<SmallVector<Request>> readRequests(Node &node,
                                                        bool crops) {
  int64_t rank = getRank(node.input(0));
  auto axes = node.resolveAxes(
      node.getInts("axes", llvm::to_vector(llvm::seq(rank))), rank);
  auto scales = node.getConstantFloats(node.getOpset() < 11 ? 1 : 2, "scales");
  auto sizes = node.getSizeList(3, "sizes");
  auto region = crops ? node.getConstantFloats(1, "roi") : SmallVector<float>();
  if (!axes || !scales || !sizes || !region)
    return std::nullopt;
  size_t count = axes->size();
  if (scales->empty() == sizes->empty() ||
      scales->size() + sizes->size() != count ||
      (crops && region->size() != 2 * count)) {
    node.fail("needs either 'scales' or 'sizes', and 'roi' if it crops, for "
              "each of {0} axes",
              count);
    return std::nullopt;
  }

  SmallVector<Request> requests(count);
  for (auto [number, request] : llvm::enumerate(requests)) {
    request.axis = (*axes)[number];
    if (sizes->empty())
      request.scale = (*scales)[number];
    else
      request.size = (*sizes)[number];
    if (crops) {
      request.start = (*region)[number];
      request.end = (*region)[count + number];
    }
  }
  StringRef policy = node.getChoice("keep_aspect_ratio_policy",
                                    {"stretch", "not_larger", "not_smaller"});
  if (policy != "stretch" && !sizes->empty() &&
      !keepAspectRatio(node, requests, policy))
    return std::nullopt;
  return requests;
}

/// The whole number that the axis grows by, or 0.
static int64_t getWholeFactor(Node &node, Size size, const Request &request) {
  if (request.crops())
    return 0;
  if (std::optional<double> scale = request.scale)
    return *scale >= 1 && *scale < 0x1p24 && *scale == std::floor(*scale)
               ? std::llround(*scale)
               : 0;
  std::optional<Size> factor = node.math.cancel(request.size, size);
  return factor ? getConstantIntValue(*factor).value_or(0) : 0;
}

/// Whether growing by a whole factor just repeats each element.
static bool repeatsElements(const ResamplingOptions &options) {
  if (options.mode != "nearest")
    return false;
  if (options.coordinates.starts_with("half_pixel") ||
      options.coordinates == "pytorch_half_pixel")
    return options.rounding.starts_with("round");
  return options.rounding == "floor" &&
         (options.coordinates == "asymmetric" ||
          options.coordinates == "tf_half_pixel_for_nn");
}

static Value interpolate(Node &node, Value x, int64_t axis,
                         ArrayRef<Tap> taps) {
  if (taps.size() == 1)
    return node.gather(x, node.integers(taps[0].indices), axis);
  if (!isFloatTensor(x))
    return node.fail("only floats can be interpolated");
  Value sum;
  for (const Tap &tap : taps) {
    Value values = node.gather(x, node.integers(tap.indices), axis);
    Value term = node.mul(
        values, node.alongAxis(node.floats(tap.weights), axis, getRank(x)));
    sum = &tap == taps.begin() ? term : node.add(sum, term);
  }
  return sum;
}

/// Puts `value` where the region that was cropped leaves the input.
static Value extrapolate(Node &node, Value x, int64_t axis, float value,
                         const ResamplingOptions &options,
                         const ResampledAxis &resampled) {
  Tensor isOutside(ElementType::Bool, resampled.outputSize);
  for (auto [position, flag] : llvm::enumerate(isOutside.getValues<bool>())) {
    double source = getIntendedPosition(options, resampled, position);
    flag = source < 0 || source > resampled.inputSize - 1;
  }
  if (!x || !llvm::is_contained(isOutside.getValues<bool>(), true))
    return x;
  return node.select(node.alongAxis(node.constant(isOutside), axis, getRank(x)),
                     node.convert(node.scalar(value), getElementType(x)), x);
}

/// The simplest fraction that rounds to the float `scale`, as `{above, below}`.
static std::optional<std::pair<int64_t, int64_t>> findFraction(double scale) {
  constexpr int64_t maxTerm = 1 << 16;
  for (int64_t below = 1;
       below <= maxTerm && scale > 0 && scale * below <= maxTerm; ++below)
    if (double above = std::round(scale * below);
        static_cast<float>(above / below) == scale)
      return {{std::llround(above), below}};
  return std::nullopt;
}

/// Where each output lies on the input, as a numerator and a denominator.
/// Integers keep a position that is whole on paper exact. The axis grows by
/// `grown / original`.
static std::pair<Value, Value> locateSources(Node &node, StringRef mode,
                                             Size input, Size output,
                                             Size grown, Size original) {
  SizeBuilder &math = node.math;
  Size one = math.number(1), two = math.number(2);
  Value x = node.iota(math.number(0), output);
  auto times = [&](Value tensor, Size size) {
    return node.mul(tensor, node.sizeScalar(size));
  };
  if (mode == "asymmetric")
    return {times(x, original), node.sizeScalar(grown)};
  if (mode == "align_corners")
    return {times(x, math.sub(input, one)),
            node.sizeScalar(math.max(math.sub(output, one), one))};
  Size shift = mode == "tf_half_pixel_for_nn" ? math.number(0) : grown;
  if (mode == "half_pixel_symmetric")
    shift = math.add(
        shift, math.sub(math.mul(output, original), math.mul(input, grown)));
  Value above = node.sub(times(node.add(node.add(x, x), 1), original),
                         node.sizeScalar(shift));
  if (mode == "pytorch_half_pixel")
    above = times(above, math.less(one, output));
  return {above, node.sizeScalar(math.mul(grown, two))};
}

/// The graph computes the taps, for sizes that are known only when it runs.
static Value resizeSymbolicAxis(Node &node, Value x,
                                const ResamplingOptions &options,
                                const Request &request) {
  auto scale = request.scale ? findFraction(*request.scale) : std::nullopt;
  if (request.crops() || options.antialiases || options.excludesOutside ||
      (!request.size && !scale))
    return node.fail(
        "axis {0} is symbolic, so it cannot crop, antialias or exclude the "
        "outside, and its scale must be a fraction of small numbers",
        request.axis);
  SizeBuilder &math = node.math;
  Size input = node.getSize(x, request.axis);
  Size grown = scale ? math.number(scale->first) : request.size;
  Size original = scale ? math.number(scale->second) : input;
  Size output =
      request.size ? request.size : math.div(math.mul(input, grown), original);
  auto [above, below] =
      locateSources(node, options.coordinates, input, output, grown, original);
  // No position is below -1, so this division rounds down.
  Value whole = node.sub(node.div(node.add(above, below), below), 1);
  Value rest = node.sub(above, node.mul(whole, below));
  auto take = [&](Value index) {
    return node.gather(x, clampIndex(node, index, input), request.axis);
  };

  if (options.mode == "nearest") {
    if (options.rounding == "floor")
      return take(whole);
    Value twice = node.add(rest, rest);
    Value goesUp =
        options.rounding == "ceil"
            ? node.less(0, rest)
            : node.elementwise(options.rounding == "round_prefer_ceil"
                                   ? Function::LessEqual
                                   : Function::Less,
                               {below, twice});
    return take(node.add(whole, node.toIndices(goesUp)));
  }
  if (!isFloatTensor(x))
    return node.fail("only floats can be interpolated");
  Value fraction = node.div(node.toFloats(rest), node.toFloats(below));
  std::optional<Value> sum;
  for (auto [index, weight] : getNeighbours(
           node, whole, fraction,
           options.mode == "cubic" ? std::optional(options.cubicCoefficient)
                                   : std::nullopt)) {
    Value values = take(index);
    Value term =
        node.mul(values, node.alongAxis(weight, request.axis, getRank(x)));
    sum = sum ? node.add(*sum, term) : term;
  }
  return *sum;
}

static Value resizeAxis(Node &node, Value x, const ResamplingOptions &options,
                        const Request &request) {
  int64_t factor = getWholeFactor(node, node.getSize(x, request.axis), request);
  if (factor == 1 || (factor > 1 && repeatsElements(options)))
    return node.repeat(x, request.axis, node.math.number(factor),
                       ExpressionBuilder::Repeat::Each);

  int64_t input = getShape(x)[request.axis];
  if (input == anySize || isa_and_present<Value>(request.size))
    return resizeSymbolicAxis(node, x, options, request);
  double output = request.size
                      ? *getConstantIntValue(request.size)
                      : std::floor(static_cast<float>(input * *request.scale));
  // The taps are tables with an entry for each output position.
  constexpr double maxEntries = 1 << 24;
  auto refuse = [&] {
    return node.fail("cannot resize axis {0} from {1} to {2:F0}", request.axis,
                     input, output);
  };
  if (input < 1 || std::isnan(output) || output < 1 || output > maxEntries ||
      !std::isfinite(request.end - request.start))
    return refuse();
  ResampledAxis axis{input,
                     std::llround(output),
                     request.scale.value_or(output / input),
                     request.start,
                     request.end,
                     !request.size || request.crops()};
  if (countTaps(options, axis) > std::min(maxEntries / output, 4096.0))
    return refuse();
  return interpolate(node, x, request.axis, getTaps(options, axis));
}

static Value importResize(Node &node) {
  ResamplingOptions options = readOptions(node);
  bool crops = options.coordinates == "tf_crop_and_resize";
  float outside = node.getFloat("extrapolation_value", 0);
  std::optional<SmallVector<Request>> requests = readRequests(node, crops);
  if (!requests)
    return {};
  Value x = node.input(0);
  for (const Request &request : *requests) {
    // Opset 10 does not say how to round, and ONNX Runtime does so.
    if (node.getOpset() < 11)
      options.rounding = request.scale < 1 ? "ceil" : "floor";
    x = resizeAxis(node, x, options, request);
    if (!x)
      return {};
  }
  for (const Request &request : *requests)
    if (x && request.crops())
      x = extrapolate(node, x, request.axis, outside, options,
                      {getShape(node.input(0))[request.axis],
                       getShape(x)[request.axis], 1, request.start, request.end,
                       /*isRounded=*/true});
  return x;
}

ArrayRef<Operator> getResizeOperators() {
  static constexpr Operator operators[] = {
      {"Resize",
       10,
       {1, 4},
       importResize,
       "`roi` and `scales` are constants. "
       "Integers take `nearest` only. A symbolic axis takes no `roi`, "
       "`antialias`, `exclude_outside` or `keep_aspect_ratio_policy`."},
      {"Upsample", 7, {1, 2}, importResize, "As for `Resize`."}};
  return operators;
}

} // namespace qopt::onnx_import
