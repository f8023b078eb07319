//===- Jpeg.cpp - JPEG files, on libjpeg-turbo ----------------------------===//

#include "runtime/images/Codecs.h"
#include "support/Error.h"

#if __has_include(<turbojpeg.h>)
#include <turbojpeg.h>
#endif

using namespace ftc;

// Debian 12's TurboJPEG is too old.
#ifndef TJ_NUMINIT

Raster ftc::decodeJpeg(std::string_view) {
  refuse("it is a JPEG file, and this ftc was built without libjpeg-turbo 3; "
         "save it as PNG, or build ftc with a conda client on PATH");
}

#else

using namespace std::string_view_literals;

namespace {
struct TurboJpeg {
  SharedLibrary library = loadCodec("libturbojpeg.so.0", "libjpeg-turbo 3");
  /// Newer headers hide `tj3Init` behind a macro, but every release has it.
  tjhandle (*create)(int) = library.get<tjhandle(int)>("tj3Init");
  FTC_IMPORT(tj3Decompress8);
  FTC_IMPORT(tj3DecompressHeader);
  FTC_IMPORT(tj3Destroy);
  FTC_IMPORT(tj3Get);
  FTC_IMPORT(tj3GetErrorCode);
  FTC_IMPORT(tj3GetErrorStr);
};
} // namespace

/// The EXIF block among the segments before the picture, if there is one.
static std::string_view findJpegExif(std::string_view bytes) {
  constexpr std::string_view label = "Exif\0\0"sv;
  constexpr char marker = '\xff', application1 = '\xe1', startOfScan = '\xda';
  size_t at = 2;
  while (at + 4 <= bytes.size() && bytes[at] == marker &&
         bytes[at + 1] != startOfScan) {
    if (bytes[at + 1] == marker) {
      ++at;
      continue;
    }
    size_t length = uint8_t(bytes[at + 2]) << 8 | uint8_t(bytes[at + 3]);
    std::string_view contents = bytes.substr(at + 4, length - 2);
    if (bytes[at + 1] == application1 && contents.starts_with(label))
      return contents.substr(label.size());
    at += 2 + length;
  }
  return {};
}

/// Cameras and scanners write many files that draw a warning and are whole.
static bool losesPixels(std::string_view warning) {
  return warning.find("remature end") != warning.npos ||
         warning.find("data: bad") != warning.npos ||
         warning.find("instead of RST") != warning.npos;
}

Raster ftc::decodeJpeg(std::string_view bytes) {
  static const TurboJpeg api;
  std::unique_ptr<void, void (*)(tjhandle)> owner(api.create(TJINIT_DECOMPRESS),
                                                  api.tj3Destroy);
  tjhandle handle = owner.get();
  auto check = [&](int status) {
    if (status == 0)
      return;
    bool isFatal = api.tj3GetErrorCode(handle) == TJERR_FATAL;
    std::string_view message = api.tj3GetErrorStr(handle);
    if (isFatal || losesPixels(message))
      refuse("it is a damaged JPEG file: {}", message);
  };
  const auto *data = reinterpret_cast<const unsigned char *>(bytes.data());
  check(api.tj3DecompressHeader(handle, data, bytes.size()));
  if (int bits = api.tj3Get(handle, TJPARAM_PRECISION); bits != 8)
    refuse("it is a JPEG file of {} bits; save it as PNG or TIFF", bits);

  int space = api.tj3Get(handle, TJPARAM_COLORSPACE);
  bool isGrey = space == TJCS_GRAY;
  bool isInk = space == TJCS_CMYK || space == TJCS_YCCK;
  Raster raster{.isLossy = api.tj3Get(handle, TJPARAM_LOSSLESS) != 1,
                .turn = readExifTurn(findJpegExif(bytes))};
  raster.allocate(std::max(api.tj3Get(handle, TJPARAM_JPEGHEIGHT), 0),
                  std::max(api.tj3Get(handle, TJPARAM_JPEGWIDTH), 0),
                  isGrey ? 1 : 3);
  Grid<uint16_t> &pixels = raster.pixels;
  Grid<uint8_t> decoded(pixels.height, pixels.width,
                        isInk ? 4 : pixels.channels);
  check(api.tj3Decompress8(handle, data, bytes.size(), decoded.values.data(), 0,
                           isGrey  ? TJPF_GRAY
                           : isInk ? TJPF_CMYK
                                   : TJPF_RGB));
  if (!isInk) {
    std::ranges::copy(decoded.values, pixels.values.begin());
    return raster;
  }
  // Inks are stored inverted, so that 255 is none.
  for (size_t pixel = 0; pixel < pixels.countPixels(); ++pixel)
    for (int channel = 0; channel < 3; ++channel)
      pixels.at(pixel)[channel] =
          (decoded.at(pixel)[channel] * decoded.at(pixel)[3] + 127) / 255;
  return raster;
}

#endif
