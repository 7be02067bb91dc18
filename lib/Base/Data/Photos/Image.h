// Decoded photos, and their geometry.

#ifndef QOPT_BASE_DATA_PHOTOS_IMAGE_H
#define QOPT_BASE_DATA_PHOTOS_IMAGE_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

#include <vector>

namespace qopt {

struct Extent {
  int64_t height = 0;
  int64_t width = 0;
};

/// Rows of 8-bit RGB pixels.
struct Image {
  static constexpr int64_t channels = 3;

  explicit Image(Extent size = {})
      : size(size), pixels(size.height * size.width * channels) {}

  const uint8_t *at(int64_t row, int64_t column) const {
    return &pixels[(row * size.width + column) * channels];
  }
  uint8_t *at(int64_t row, int64_t column) {
    return &pixels[(row * size.width + column) * channels];
  }

  Extent size;
  std::vector<uint8_t> pixels;
};

/// How many bytes `isImage` looks at.
inline constexpr size_t imageMagicBytes = 4;

/// Whether a file that starts with these bytes is a JPEG or a PNG.
bool isImage(llvm::StringRef start);

/// Decodes a photo of any common format, and turns it upright as its EXIF data
/// says.
llvm::Expected<Image> decodeImage(llvm::StringRef file);

/// Scales `image` to `scaled` by an antialiased bilinear filter, and gives the
/// middle of that, of the size `crop`. The bytes are those that Pillow and
/// torchvision give.
Image scaleAndCrop(const Image &image, Extent scaled, Extent crop);

} // namespace qopt

#endif // QOPT_BASE_DATA_PHOTOS_IMAGE_H
