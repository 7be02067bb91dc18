// GraphicsMagick is loaded when the first photo is read, since it brings some
// forty libraries that would slow the start of every command.

#include "Base/Data/Photos/Image.h"
#include "Base/Support/Error.h"
#include "Base/Support/Limits.h"

#include "llvm/ADT/ScopeExit.h"

#include <dlfcn.h>
#include <magick/api.h>

using llvm::StringRef;

#define MAGICK(name) reinterpret_cast<decltype(&::name)>(dlsym(library, #name))

namespace qopt {

static constexpr const char *libraryName = "libGraphicsMagick-Q16.so.3";

/// Only the first call does any work.
static void *loadLibrary() {
  void *library = dlopen(libraryName, RTLD_NOW);
  if (!library)
    return nullptr;
  ExceptionInfo ignored;
  MAGICK(GetExceptionInfo)(&ignored);
  MAGICK(InitializeMagickEx)(nullptr, MAGICK_OPT_NO_SIGNAL_HANDER, &ignored);
  MAGICK(DestroyExceptionInfo)(&ignored);
  MAGICK(SetMagickResourceLimit)(PixelsResource, maxImagePixels);
  MAGICK(SetMagickResourceLimit)(ThreadsResource, 1);
  return library;
}

/// From 1, which is upright, to 8.
static int readOrientation(void *library, ::Image &image, StringRef file) {
  // GraphicsMagick passes over the chunk in which a PNG holds its EXIF data.
  if (StringRef chunk = file.split("eXIf").second;
      StringRef(image.magick) == "PNG" && !chunk.empty()) {
    std::string exif =
        std::string("Exif\0\0", 6) + chunk.take_front(UINT16_MAX).str();
    MAGICK(SetImageProfile)(&image, "EXIF", StringRef(exif).bytes_begin(),
                            exif.size());
  }
  const ImageAttribute *found =
      MAGICK(GetImageAttribute)(&image, "EXIF:Orientation");
  int orientation = 1;
  return found && !StringRef(found->value).getAsInteger(10, orientation)
             ? orientation
             : 1;
}

bool isImage(StringRef start) {
  return start.starts_with("\xFF\xD8\xFF") || start.starts_with("\x89PNG");
}

llvm::Expected<Image> decodeImage(StringRef file) {
  void *library = loadLibrary();
  if (!library)
    return makeError("photos need GraphicsMagick, and {0} cannot be loaded",
                     libraryName);
  ExceptionInfo problem;
  MAGICK(GetExceptionInfo)(&problem);
  llvm::scope_exit forget([&] { MAGICK(DestroyExceptionInfo)(&problem); });
  std::unique_ptr<ImageInfo, decltype(&DestroyImageInfo)> options(
      MAGICK(CloneImageInfo)(nullptr), MAGICK(DestroyImageInfo));
  options->subrange = 1;
  // Its other formats include scripts and documents, which read files and start
  // programs.
  if (!MAGICK(GetMagickFileFormat)(file.bytes_begin(), file.size(),
                                   options->magick, sizeof(options->magick),
                                   &problem) ||
      !llvm::is_contained<StringRef>(
          {"JPEG", "PNG", "BMP", "WEBP", "GIF", "TIFF"}, options->magick))
    return makeError(
        "the image is damaged (it is no JPEG, PNG, BMP, WebP, GIF or TIFF)");

  using Decoded = std::unique_ptr<::Image, decltype(&DestroyImageList)>;
  Decoded decoded(
      MAGICK(BlobToImage)(options.get(), file.data(), file.size(), &problem),
      MAGICK(DestroyImageList));
  if (int orientation = decoded ? readOrientation(library, *decoded, file) : 1;
      orientation > 1 && orientation <= 8)
    decoded.reset(MAGICK(AutoOrientImage)(
        decoded.get(), static_cast<OrientationType>(orientation), &problem));
  // Missing pixels are only a warning, and would be made up.
  StringRef reason = problem.reason ? problem.reason : "no reason is given";
  if (problem.severity == ResourceLimitError)
    return makeError("it has over {0} pixels, or more than memory holds",
                     maxImagePixels);
  if (!decoded || problem.severity >= ErrorException ||
      reason.contains_insensitive("premature end"))
    return makeError("the image is damaged ({0})", reason);
  if (decoded->colorspace == CMYKColorspace)
    MAGICK(TransformColorspace)(decoded.get(), RGBColorspace);
  Image image({static_cast<int64_t>(decoded->rows),
               static_cast<int64_t>(decoded->columns)});
  if (!MAGICK(DispatchImage)(decoded.get(), 0, 0, decoded->columns,
                             decoded->rows, "RGB", CharPixel,
                             image.pixels.data(), &problem))
    return makeError("out of memory");
  return image;
}

} // namespace qopt
