// libjpeg and libpng report errors by longjmp. So each decoder keeps all that
// has a destructor in its members, outside the frames that are jumped over.

#include "Base/Data/Photos/Image.h"
#include "Base/Support/Error.h"
#include "Base/Support/Limits.h"

#include <csetjmp>
#include <cstdio>
#include <memory>

#include <jpeglib.h>
#include <libexif/exif-data.h>
#include <png.h>
// It needs what jpeglib.h defines.
#include <jerror.h>

using llvm::StringRef;

namespace qopt {
namespace {

constexpr llvm::StringLiteral jpegMagic = "\xFF\xD8\xFF";
constexpr llvm::StringLiteral pngMagic = "\x89PNG";
constexpr StringRef exifMagic("Exif\0\0", 6);

struct Decoder {
  Decoder() = default;
  Decoder(const Decoder &) = delete;
  Decoder &operator=(const Decoder &) = delete;

  bool allocate(Extent size) {
    if (size.height * size.width > maxImagePixels) {
      problem = llvm::formatv("its {0}x{1} pixels are over the limit of {2}",
                              size.height, size.width, maxImagePixels);
      return false;
    }
    image = Image(size);
    return true;
  }

  void noteDamage(const char *cause) {
    problem = llvm::formatv("the image is damaged ({0})", cause);
  }

  Image image;
  /// With `exifMagic` at its start, or empty.
  std::string exif;
  std::string problem;
};

class JpegDecoder : public Decoder {
public:
  ~JpegDecoder() { jpeg_destroy_decompress(&jpeg); }

  bool decode(StringRef file) {
    jpeg.err = jpeg_std_error(&errors);
    jpeg.client_data = this;
    errors.error_exit = fail;
    errors.emit_message = warn;
    if (setjmp(escape))
      return false;
    jpeg_create_decompress(&jpeg);
    jpeg_mem_src(&jpeg, file.bytes_begin(), file.size());
    jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&jpeg, TRUE);
    for (auto *marker = jpeg.marker_list; marker; marker = marker->next)
      if (StringRef data(reinterpret_cast<char *>(marker->data),
                         marker->data_length);
          exif.empty() && data.starts_with(exifMagic))
        exif = data;

    bool isInk = jpeg.out_color_space == JCS_CMYK;
    if (!isInk)
      jpeg.out_color_space = JCS_RGB;
    if (!allocate({jpeg.image_height, jpeg.image_width}))
      return false;
    inks.resize(4 * image.size.width);
    jpeg_start_decompress(&jpeg);
    for (int64_t row = 0; row < image.size.height; ++row) {
      uint8_t *target = isInk ? inks.data() : image.at(row, 0);
      jpeg_read_scanlines(&jpeg, &target, 1);
      if (isInk)
        convertInks(row);
    }
    jpeg_finish_decompress(&jpeg);
    return true;
  }

private:
  /// Files hold inks inverted, as Photoshop writes them.
  void convertInks(int64_t row) {
    for (int64_t column = 0; column < image.size.width; ++column)
      for (int64_t channel = 0; channel < Image::channels; ++channel)
        image.at(row, column)[channel] =
            (inks[4 * column + channel] * inks[4 * column + 3] + 127) / 255;
  }

  [[noreturn]] static void fail(j_common_ptr jpeg) {
    auto *decoder = static_cast<JpegDecoder *>(jpeg->client_data);
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    decoder->noteDamage(message);
    std::longjmp(decoder->escape, 1);
  }

  /// After most warnings libjpeg would go on, with made-up pixels.
  static void warn(j_common_ptr jpeg, int level) {
    constexpr int maxPaddingBytes = 16;
    int code = jpeg->err->msg_code;
    bool isPadding = code == JWRN_EXTRANEOUS_DATA &&
                     jpeg->err->msg_parm.i[0] <= maxPaddingBytes;
    if (level < 0 && !isPadding && code != JWRN_JFIF_MAJOR &&
        code != JWRN_ADOBE_XFORM && code != JWRN_NOT_SEQUENTIAL)
      fail(jpeg);
  }

  jpeg_decompress_struct jpeg{};
  jpeg_error_mgr errors{};
  std::jmp_buf escape{};
  std::vector<uint8_t> inks;
};

class PngDecoder : public Decoder {
public:
  ~PngDecoder() { png_destroy_read_struct(&png, &info, nullptr); }

  bool decode(StringRef file) {
    unread = file;
    png = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail,
                                 [](png_structp, png_const_charp) {});
    info = png_create_info_struct(png);
    if (!info) {
      problem = "libpng could not start";
      return false;
    }
    if (setjmp(png_jmpbuf(png)))
      return false;
    png_set_read_fn(png, this, read);
    png_read_info(png, info);
    if (!allocate(
            {png_get_image_height(png, info), png_get_image_width(png, info)}))
      return false;
    png_set_expand(png);
    png_set_strip_16(png);
    png_set_strip_alpha(png);
    png_set_gray_to_rgb(png);
    int passes = png_set_interlace_handling(png);
    png_read_update_info(png, info);
    for (int pass = 0; pass < passes; ++pass)
      for (int64_t row = 0; row < image.size.height; ++row)
        png_read_row(png, image.at(row, 0), nullptr);
    png_read_end(png, info);

    png_uint_32 size = 0;
    png_bytep data = nullptr;
    if (png_get_eXIf_1(png, info, &size, &data))
      exif = exifMagic.str().append(reinterpret_cast<char *>(data), size);
    return true;
  }

private:
  static void read(png_structp png, png_bytep target, size_t size) {
    StringRef &unread = static_cast<PngDecoder *>(png_get_io_ptr(png))->unread;
    if (size > unread.size())
      png_error(png, "it is cut short");
    std::copy_n(unread.bytes_begin(), size, target);
    unread = unread.drop_front(size);
  }

  [[noreturn]] static void fail(png_structp png, png_const_charp message) {
    static_cast<PngDecoder *>(png_get_error_ptr(png))->noteDamage(message);
    png_longjmp(png, 1);
  }

  png_structp png = nullptr;
  png_infop info = nullptr;
  StringRef unread;
};

/// From 1, which is upright, to 8. Data that cannot be read says 1.
int readOrientation(StringRef exif) {
  if (exif.empty())
    return 1;
  std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_data(exif.bytes_begin(), exif.size()),
      exif_data_unref);
  ExifEntry *entry =
      data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION)
           : nullptr;
  if (!entry || entry->format != EXIF_FORMAT_SHORT || entry->size < 2)
    return 1;
  int value = exif_get_short(entry->data, exif_data_get_byte_order(data.get()));
  return value >= 1 && value <= 8 ? value : 1;
}

Image turnUpright(Image stored, int orientation) {
  if (orientation == 1)
    return stored;
  auto [height, width] = stored.size;
  bool swapsAxes = orientation >= 5;
  bool flipsRows = llvm::is_contained({3, 4, 6, 7}, orientation);
  bool flipsColumns = llvm::is_contained({2, 3, 7, 8}, orientation);
  Image upright(swapsAxes ? Extent{width, height} : stored.size);
  for (int64_t row = 0; row < height; ++row)
    for (int64_t column = 0; column < width; ++column)
      std::copy_n(stored.at(flipsRows ? height - 1 - row : row,
                            flipsColumns ? width - 1 - column : column),
                  Image::channels,
                  swapsAxes ? upright.at(column, row)
                            : upright.at(row, column));
  return upright;
}

template <typename Format>
llvm::Expected<Image> decodeAs(StringRef file) {
  Format decoder;
  if (!decoder.decode(file))
    return makeError("{0}", decoder.problem);
  return turnUpright(std::move(decoder.image), readOrientation(decoder.exif));
}

} // namespace

bool isImage(StringRef start) {
  return start.starts_with(jpegMagic) || start.starts_with(pngMagic);
}

llvm::Expected<Image> decodeImage(StringRef file) {
  return file.starts_with(pngMagic) ? decodeAs<PngDecoder>(file)
                                    : decodeAs<JpegDecoder>(file);
}

} // namespace qopt
