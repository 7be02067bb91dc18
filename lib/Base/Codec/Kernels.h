// The loops behind qopt/Codec.h, compiled once for each Highway target.

#ifndef QOPT_BASE_CODEC_KERNELS_H
#define QOPT_BASE_CODEC_KERNELS_H

#include "qopt/Codec.h"

#include <vector>

namespace qopt::codec {

inline constexpr size_t mx4GroupSize = 32;
inline constexpr size_t mx4GroupBytes = mx4GroupSize / 2 + 1;

/// What to convert. The kernels trust it to match the buffers.
struct Job {
  Format format = Format::Fp32;
  size_t rows = 0;
  size_t columns = 0;
  float lossScale = 1;
};

struct Kernels {
  const char *target;
  bool runsHere;
  void (*encode)(Job job, const float *values, uint8_t *bytes);
  void (*decode)(Job job, const uint8_t *bytes, float *values);
};

/// From the fastest to the one that runs anywhere.
std::vector<Kernels> getAllKernels();

} // namespace qopt::codec

#endif // QOPT_BASE_CODEC_KERNELS_H
