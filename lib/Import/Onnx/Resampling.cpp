#include "Import/Onnx/Resampling.h"

#include "llvm/ADT/STLExtras.h"

#include <cmath>

namespace qopt::onnx_import {

static double getSourcePosition(const ResamplingOptions &options,
                                const ResampledAxis &axis, int64_t position) {
  llvm::StringRef mode = options.coordinates;
  auto x = static_cast<double>(position);
  auto last = static_cast<double>(axis.inputSize - 1);
  auto lastOutput = static_cast<double>(axis.outputSize - 1);
  if (mode == "asymmetric")
    return x / axis.scale;
  if (mode == "align_corners")
    return lastOutput == 0 ? 0 : x * last / lastOutput;
  if (mode == "tf_crop_and_resize")
    return lastOutput == 0 ? (axis.start + axis.end) / 2 * last
                           : axis.start * last + x * (axis.end - axis.start) *
                                                     last / lastOutput;
  if (mode == "tf_half_pixel_for_nn")
    return (x + 0.5) / axis.scale;
  if (mode == "pytorch_half_pixel" && lastOutput == 0)
    return 0;
  double centred = (x + 0.5) / axis.scale - 0.5;
  if (mode == "half_pixel_symmetric")
    return centred + (axis.inputSize - axis.outputSize / axis.scale) / 2;
  return centred;
}

double getIntendedPosition(const ResamplingOptions &options,
                           const ResampledAxis &axis, int64_t position) {
  double source = getSourcePosition(options, axis, position);
  // A scale or a region comes rounded to floats, and the error grows with the
  // length that it is applied to.
  bool spansInput = options.coordinates == "half_pixel_symmetric" ||
                    options.coordinates == "tf_crop_and_resize";
  double length = spansInput ? axis.inputSize : std::abs(source) + 1;
  double slack = std::max(1e-6, axis.isRounded ? length * 0x1p-24 : 0);
  double half = std::round(2 * source) / 2;
  return std::abs(source - half) < slack ? half : source;
}

static double roundPosition(llvm::StringRef rounding, double source) {
  if (rounding == "floor")
    return std::floor(source);
  if (rounding == "ceil")
    return std::ceil(source);
  return rounding == "round_prefer_ceil" ? std::floor(source + 0.5)
                                         : std::ceil(source - 0.5);
}

/// The triangle filter, or Keys' cubic one.
static double getWeight(const ResamplingOptions &options, double distance) {
  double d = std::abs(distance);
  if (options.mode == "linear")
    return std::max(1 - d, 0.0);
  double a = options.cubicCoefficient;
  if (d <= 1)
    return ((a + 2) * d - (a + 3)) * d * d + 1;
  return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

/// Antialiasing widens the filter by as much as the axis shrinks.
static double getStretch(const ResamplingOptions &options,
                         const ResampledAxis &axis) {
  return options.antialiases ? std::max(1 / axis.scale, 1.0) : 1;
}

int64_t countTaps(const ResamplingOptions &options, const ResampledAxis &axis) {
  if (options.mode == "nearest")
    return 1;
  double radius = options.mode == "linear" ? 1 : 2;
  return 2 * std::llround(std::ceil(radius * getStretch(options, axis)));
}

llvm::SmallVector<Tap> getTaps(const ResamplingOptions &options,
                               const ResampledAxis &axis) {
  int64_t count = countTaps(options, axis);
  llvm::SmallVector<Tap> taps(count);
  auto last = static_cast<double>(axis.inputSize - 1);
  for (int64_t position = 0; position < axis.outputSize; ++position) {
    double source = count == 1 ? getIntendedPosition(options, axis, position)
                               : getSourcePosition(options, axis, position);
    int64_t before = count / 2 - 1;
    double index = count == 1 ? roundPosition(options.rounding, source)
                              : std::floor(source) - before;
    double total = 0;
    for (Tap &tap : taps) {
      double inside = std::clamp(index, 0.0, last);
      double weight =
          getWeight(options, (index - source) / getStretch(options, axis));
      if (options.excludesOutside && inside != index)
        weight = 0;
      tap.indices.push_back(std::llround(inside));
      tap.weights.push_back(static_cast<float>(weight));
      total += weight;
      ++index;
    }
    if (total != 0)
      for (Tap &tap : taps)
        tap.weights.back() /= total;
  }
  return taps;
}

} // namespace qopt::onnx_import
