#include "Base/Data/Photos/Transform.h"

#include "Base/Support/Error.h"

#include <cmath>

namespace qopt {

static llvm::Error applyPreset(PhotoOptions &options, ElementType type) {
  if (options.preset.empty())
    return llvm::Error::success();
  if (options.preset != "imagenet")
    return makeError("there is no preset '{0}'; there is 'imagenet'",
                     options.preset);
  options.resize = options.resize ? options.resize : 256;
  options.crop = options.crop ? options.crop : 224;
  // A model that takes bytes normalizes them itself.
  if (options.mean.empty() && type == ElementType::F32)
    options.mean = {0.485F, 0.456F, 0.406F};
  if (options.deviation.empty() && type == ElementType::F32)
    options.deviation = {0.229F, 0.224F, 0.225F};
  return llvm::Error::success();
}

llvm::Error PhotoTransform::chooseLayout(const Port &input) {
  llvm::ArrayRef<int64_t> shape = input.shape;
  auto isChannels = [](int64_t size) { return size == 1 || size == 3; };
  if (shape.size() == 4)
    shape = shape.drop_front();
  if (shape.size() != 3 || (!isChannels(shape[0]) && !isChannels(shape[2])) ||
      llvm::is_contained(input.shape, 0) ||
      (type != ElementType::F32 && type != ElementType::U8))
    return makeError("input '{0}' is {1} {2}, but photos need float32 or uint8 "
                     "with 1 or 3 channels before or after a height and width",
                     input.name, getName(type), formatShape(input.shape));
  isChannelsFirst = shape[0] == 3 || (shape[0] == 1 && shape[2] != 3);
  channels = shape[isChannelsFirst ? 0 : 2];
  shape = isChannelsFirst ? shape.drop_front() : shape.drop_back();

  crop = {shape[0], shape[1]};
  for (int64_t *side : {&crop.height, &crop.width}) {
    if (*side == anySize && !options.crop)
      return makeError("input '{0}' takes any size ({1}); choose one with "
                       "--crop",
                       input.name, formatShape(input.shape));
    if (*side == anySize)
      *side = options.crop;
    if (options.crop && *side != options.crop)
      return makeError("the crop is {0}x{0}, but input '{1}' expects {2}; set "
                       "--crop and --resize",
                       options.crop, input.name, formatShape(input.shape));
  }
  if (options.resize && options.resize < std::min(crop.height, crop.width))
    return makeError("--resize {0} is too small for a crop of {1}x{2}",
                     options.resize, crop.height, crop.width);
  return llvm::Error::success();
}

llvm::Error PhotoTransform::chooseNormalization(const Port &input) {
  bool isGiven = !options.mean.empty() || !options.deviation.empty();
  if (isGiven && type != ElementType::F32)
    return makeError("input '{0}' takes bytes, which have no mean or deviation",
                     input.name);
  isUnnormalized = !isGiven && type == ElementType::F32;
  for (auto [values, neutral] :
       {std::pair(&options.mean, 0.0F), std::pair(&options.deviation, 1.0F)}) {
    if (values->size() <= 1)
      values->resize(channels, values->empty() ? neutral : values->front());
    if (std::ssize(*values) != channels)
      return makeError("found {0} means or deviations, but input '{1}' has {2} "
                       "channel(s)",
                       values->size(), input.name, channels);
  }
  for (auto [mean, deviation] : llvm::zip(options.mean, options.deviation))
    if (!std::isfinite(mean) || !std::isfinite(deviation) || deviation <= 0)
      return makeError("a mean must be finite, and a deviation positive too");
  return llvm::Error::success();
}

llvm::Expected<PhotoTransform> PhotoTransform::create(PhotoOptions options,
                                                      const Port &input) {
  PhotoTransform transform;
  transform.type = input.type;
  transform.options = std::move(options);
  if (llvm::Error error = applyPreset(transform.options, input.type))
    return error;
  if (llvm::Error error = transform.chooseLayout(input))
    return error;
  if (llvm::Error error = transform.chooseNormalization(input))
    return error;
  return transform;
}

Shape PhotoTransform::getShape() const {
  if (isChannelsFirst)
    return {channels, crop.height, crop.width};
  return {crop.height, crop.width, channels};
}

Extent PhotoTransform::getScaledSize(Extent size) const {
  Extent least = options.resize ? Extent{options.resize, options.resize} : crop;
  if (size.height * least.width <= size.width * least.height)
    return {least.height, size.width * least.height / size.height};
  return {size.height * least.width / size.width, least.width};
}

/// ITU-R 601 luma, in 16-bit fixed point.
static uint8_t toGrey(const uint8_t *rgb) {
  return (19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 0x8000) >> 16;
}

llvm::Expected<Tensor> PhotoTransform::apply(const Image &image) const {
  Extent scaled = getScaledSize(image.size);
  if (scaled.height < crop.height || scaled.width < crop.width)
    return makeError("resized to {0}x{1}, it is smaller than the crop of "
                     "{2}x{3}",
                     scaled.height, scaled.width, crop.height, crop.width);
  Image cropped = scaleAndCrop(image, scaled, crop);

  Tensor sample(type, getShape());
  int64_t pixels = crop.height * crop.width;
  for (int64_t pixel = 0; pixel < pixels; ++pixel) {
    const uint8_t *rgb = cropped.at(0, pixel);
    for (int64_t channel = 0; channel < channels; ++channel) {
      uint8_t level = channels == 1 ? toGrey(rgb) : rgb[channel];
      int64_t index = isChannelsFirst ? channel * pixels + pixel
                                      : pixel * channels + channel;
      if (type == ElementType::U8)
        sample.getValues<uint8_t>()[index] = level;
      else
        sample.getValues<float>()[index] =
            (level / 255.0F - options.mean[channel]) /
            options.deviation[channel];
    }
  }
  return sample;
}

} // namespace qopt
