// From one photo to one sample of a model's input.

#ifndef QOPT_BASE_DATA_PHOTOS_TRANSFORM_H
#define QOPT_BASE_DATA_PHOTOS_TRANSFORM_H

#include "Base/Data/PhotoOptions.h"
#include "Base/Data/Photos/Image.h"
#include "qopt/Support/Tensor.h"

namespace qopt {

class PhotoTransform {
public:
  /// Fails unless `input` takes images, of the size that the options give.
  static llvm::Expected<PhotoTransform> create(PhotoOptions options,
                                               const Port &input);

  /// The shape of one photo, without a batch axis.
  Shape getShape() const;

  /// Whether floats are left in [0, 1], which few models expect.
  bool leavesUnnormalized() const { return isUnnormalized; }

  llvm::Expected<Tensor> apply(const Image &image) const;

private:
  PhotoTransform() = default;
  llvm::Error chooseLayout(const Port &input);
  llvm::Error chooseNormalization(const Port &input);
  Extent getScaledSize(Extent size) const;

  PhotoOptions options;
  ElementType type = ElementType::F32;
  Extent crop;
  int64_t channels = 0;
  bool isChannelsFirst = true;
  bool isUnnormalized = false;
};

} // namespace qopt

#endif // QOPT_BASE_DATA_PHOTOS_TRANSFORM_H
