// How photos become a model's input. docs/guides/inputs.md has the details.

#ifndef QOPT_BASE_DATA_PHOTOOPTIONS_H
#define QOPT_BASE_DATA_PHOTOOPTIONS_H

#include <string>
#include <vector>

namespace qopt {

/// A field that is 0 or empty comes from the preset, or else has its default.
struct PhotoOptions {
  std::string preset;
  /// The shorter side after scaling; by default, just enough for the crop.
  unsigned resize = 0;
  /// The side of the central square; by default, the input's size is cut out.
  unsigned crop = 0;
  /// For pixels in [0, 1]: one number, or one for each channel.
  std::vector<float> mean;
  std::vector<float> deviation;

  bool operator==(const PhotoOptions &) const = default;
};

} // namespace qopt

#endif // QOPT_BASE_DATA_PHOTOOPTIONS_H
