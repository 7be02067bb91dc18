// Which input positions make each output position when an axis is resized.

#ifndef QOPT_IMPORT_ONNX_RESAMPLING_H
#define QOPT_IMPORT_ONNX_RESAMPLING_H

#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"

#include <vector>

namespace qopt::onnx_import {

/// The attributes of `Resize`, in ONNX's spelling.
struct ResamplingOptions {
  llvm::StringRef mode;
  llvm::StringRef coordinates;
  llvm::StringRef rounding;
  double cubicCoefficient = 0;
  bool excludesOutside = false;
  bool antialiases = false;
};

struct ResampledAxis {
  int64_t inputSize = 0;
  int64_t outputSize = 0;
  /// The ratio that was asked for, which the sizes only approximate.
  double scale = 1;
  /// The part that `tf_crop_and_resize` takes, from 0 to 1.
  double start = 0;
  double end = 1;
  /// Whether the scale or the part was given as floats.
  bool isRounded = false;
};

/// One term of a weighted sum, for each output position.
struct Tap {
  std::vector<int64_t> indices;
  std::vector<float> weights;
};

/// Where on the input an output position lies. It may be outside. One that
/// is whole or half on paper is exactly that, so that it rounds as was meant.
double getIntendedPosition(const ResamplingOptions &options,
                           const ResampledAxis &axis, int64_t position);

/// How many taps `getTaps` gives.
int64_t countTaps(const ResamplingOptions &options, const ResampledAxis &axis);

llvm::SmallVector<Tap> getTaps(const ResamplingOptions &options,
                               const ResampledAxis &axis);

} // namespace qopt::onnx_import

#endif // QOPT_IMPORT_ONNX_RESAMPLING_H
