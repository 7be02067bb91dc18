#include "Base/Data/Photos/Image.h"

#include <algorithm>
#include <cmath>

namespace qopt {
namespace {

/// Weights are fixed-point numbers, and each pass rounds to bytes.
constexpr int fractionBits = 22;

/// The source pixels along one axis that make one result pixel.
struct Taps {
  int64_t getEnd() const { return first + std::ssize(weights); }

  /// `source` is the first tap, and `stride` the bytes to the next.
  void apply(const uint8_t *source, int64_t stride, uint8_t *target) const {
    for (int64_t channel = 0; channel < Image::channels; ++channel) {
      int32_t sum = 1 << (fractionBits - 1);
      for (size_t tap = 0; tap < weights.size(); ++tap)
        sum += weights[tap] * source[tap * stride + channel];
      target[channel] = std::min(sum >> fractionBits, 255);
    }
  }

  int64_t first = 0;
  std::vector<int32_t> weights;
};

/// For the middle `crop` pixels of an axis that goes from `size` to `scaled`.
std::vector<Taps> makeTaps(int64_t size, int64_t scaled, int64_t crop) {
  double ratio = static_cast<double>(size) / scaled;
  double radius = std::max(ratio, 1.0);
  // A half goes to the even neighbour, as in Python.
  double offset = std::nearbyint((scaled - crop) / 2.0);
  std::vector<Taps> axis(crop);
  for (int64_t pixel = 0; pixel < crop; ++pixel) {
    double centre = (offset + pixel + 0.5) * ratio;
    int64_t first = std::max<int64_t>(std::floor(centre - radius + 0.5), 0);
    int64_t end = std::min<int64_t>(std::floor(centre + radius + 0.5), size);
    auto weigh = [&](int64_t tap) {
      return std::max(1 - std::abs((tap - centre + 0.5) * (1 / radius)), 0.0);
    };
    double total = 0;
    for (int64_t tap = first; tap < end; ++tap)
      total += weigh(tap);
    axis[pixel].first = first;
    for (int64_t tap = first; tap < end; ++tap)
      axis[pixel].weights.push_back(
          std::lround(weigh(tap) / total * (1 << fractionBits)));
  }
  return axis;
}

} // namespace

Image scaleAndCrop(const Image &image, Extent scaled, Extent crop) {
  auto rows = makeTaps(image.size.height, scaled.height, crop.height);
  auto columns = makeTaps(image.size.width, scaled.width, crop.width);
  int64_t top = rows.front().first;

  Image narrow({rows.back().getEnd() - top, crop.width});
  for (int64_t row = 0; row < narrow.size.height; ++row)
    for (auto [column, taps] : llvm::enumerate(columns))
      taps.apply(image.at(top + row, taps.first), Image::channels,
                 narrow.at(row, column));

  Image result(crop);
  for (auto [row, taps] : llvm::enumerate(rows))
    for (int64_t column = 0; column < crop.width; ++column)
      taps.apply(narrow.at(taps.first - top, column),
                 crop.width * Image::channels, result.at(row, column));
  return result;
}

} // namespace qopt
