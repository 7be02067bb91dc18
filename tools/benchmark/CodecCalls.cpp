// The codec library as C functions, so that one process can time it and PyTorch
// on the same tensors.

#include "qopt/Codec.h"

using namespace qopt::codec;

extern "C" bool encodeRows(const char *format, size_t columns,
                           const float *values, size_t count, uint8_t *bytes,
                           size_t size) {
  return encode(*findFormat(format), columns, {values, count}, {bytes, size})
      .isOk();
}

extern "C" bool decodeRows(const char *format, size_t columns,
                           const uint8_t *bytes, size_t size, float *values,
                           size_t count) {
  return decode(*findFormat(format), columns, {bytes, size}, {values, count})
      .isOk();
}
