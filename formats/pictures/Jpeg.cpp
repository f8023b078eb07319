//===- Jpeg.cpp - JPEG files, on libjpeg-turbo ----------------------------===//

#include "formats/pictures/Codecs.h"
#include "support/Error.h"

#if __has_include(<turbojpeg.h>)
#include <turbojpeg.h>
#endif

using namespace ftc;

// Debian 12's TurboJPEG is too old.
#ifndef TJ_NUMINIT

Raster ftc::decodeJpeg(std::string_view, const SizeListener &) {
  refuse("it is a JPEG file, and this ftc was built without libjpeg-turbo 3; "
         "save it as PNG, or build ftc with a conda client on PATH");
}

#else

using namespace std::string_view_literals;

namespace {
struct TurboJpeg {
  static const TurboJpeg &get() {
    static const TurboJpeg instance;
    return instance;
  }

  SharedLibrary library = loadCodec("libturbojpeg.so.0", "libjpeg-turbo 3");
  /// Newer headers hide `tj3Init` behind a macro, but every release has it.
  tjhandle (*create)(int) = library.get<tjhandle(int)>("tj3Init");
  FTC_IMPORT(tj3Decompress8);
  FTC_IMPORT(tj3DecompressHeader);
  FTC_IMPORT(tj3Destroy);
  FTC_IMPORT(tj3Get);
  FTC_IMPORT(tj3GetErrorCode);
  FTC_IMPORT(tj3GetErrorStr);
  FTC_IMPORT(tj3Set);
  FTC_IMPORT(tj3SetScalingFactor);
};

class JpegReader {
public:
  explicit JpegReader(std::string_view bytes) : bytes(bytes) {}
  JpegReader(const JpegReader &) = delete;
  ~JpegReader() { api.tj3Destroy(handle); }

  Raster read(const SizeListener &listener) const;

private:
  const uint8_t *getData() const {
    return reinterpret_cast<const uint8_t *>(bytes.data());
  }
  int get(TJPARAM parameter) const { return api.tj3Get(handle, parameter); }
  void check(int status) const;
  /// With each side divided by `shrink`.
  Grid<uint8_t> decode(const ClaimedSize &size, TJPF format, int shrink) const;

  const TurboJpeg &api = TurboJpeg::get();
  tjhandle handle = api.create(TJINIT_DECOMPRESS);
  std::string_view bytes;
};

struct JpegParts {
  /// Empty if there is no such block.
  std::string_view exif;
  /// What follows the segments before the picture.
  std::string_view scans;
};
} // namespace

/// A progressive or lossless file needs all of its memory before damage shows.
constexpr int mostJpegMebibytes = 640;

static JpegParts splitJpeg(std::string_view bytes) {
  constexpr std::string_view label = "Exif\0\0"sv;
  constexpr char marker = '\xff', application1 = '\xe1', startOfScan = '\xda';
  JpegParts parts;
  size_t at = 2;
  while (at + 4 <= bytes.size() && bytes[at] == marker &&
         bytes[at + 1] != startOfScan) {
    if (bytes[at + 1] == marker) {
      ++at;
      continue;
    }
    size_t length = uint8_t(bytes[at + 2]) << 8 | uint8_t(bytes[at + 3]);
    std::string_view contents = bytes.substr(at + 4, length - 2);
    if (bytes[at + 1] == application1 && contents.starts_with(label) &&
        parts.exif.empty())
      parts.exif = contents.substr(label.size());
    at += 2 + length;
  }
  parts.scans = bytes.substr(std::min(at, bytes.size()));
  return parts;
}

/// Cameras and scanners write many files that draw a warning and are whole.
static bool losesPixels(std::string_view warning) {
  return warning.find("remature end") != warning.npos ||
         warning.find("data: bad") != warning.npos ||
         warning.find("instead of RST") != warning.npos;
}

[[noreturn]] static void refuseLargeJpeg() {
  refuse("it is a progressive or lossless JPEG file that takes more than {} "
         "MiB to decode; save it as a baseline JPEG or as PNG",
         mostJpegMebibytes);
}

void JpegReader::check(int status) const {
  if (status == 0)
    return;
  bool isFatal = api.tj3GetErrorCode(handle) == TJERR_FATAL;
  std::string_view message = api.tj3GetErrorStr(handle);
  if (message.ends_with("Memory limit exceeded"))
    refuseLargeJpeg();
  if (isFatal || losesPixels(message))
    refuse("it is a damaged JPEG file: {}", message);
}

Grid<uint8_t> JpegReader::decode(const ClaimedSize &size, TJPF format,
                                 int shrink) const {
  check(api.tj3SetScalingFactor(handle, {1, shrink}));
  Grid<uint8_t> decoded((size.height + shrink - 1) / shrink,
                        (size.width + shrink - 1) / shrink,
                        tjPixelSize[format]);
  check(api.tj3Decompress8(handle, getData(), bytes.size(),
                           decoded.values.data(), 0, format));
  return decoded;
}

Raster JpegReader::read(const SizeListener &listener) const {
  // The library reports only its first warning, which may be a harmless one.
  auto [exif, scans] = splitJpeg(bytes);
  if (scans.find("\xff\xd9") == scans.npos)
    refuse("it is a damaged JPEG file: it ends too soon");
  api.tj3Set(handle, TJPARAM_MAXMEMORY, mostJpegMebibytes);
  check(api.tj3DecompressHeader(handle, getData(), bytes.size()));
  if (int bits = get(TJPARAM_PRECISION); bits != 8)
    refuse("it is a JPEG file of {} bits; save it as PNG or TIFF", bits);
  int space = get(TJPARAM_COLORSPACE);
  bool isGrey = space == TJCS_GRAY;
  bool isInk = space == TJCS_CMYK || space == TJCS_YCCK;
  TJPF format = isGrey ? TJPF_GRAY : isInk ? TJPF_CMYK : TJPF_RGB;
  ClaimedSize size(std::max(get(TJPARAM_JPEGHEIGHT), 0),
                   std::max(get(TJPARAM_JPEGWIDTH), 0), isGrey ? 1 : 3);

  // A lossless file can't be decoded at a smaller size.
  bool isLossy = get(TJPARAM_LOSSLESS) != 1;
  if (isLossy && size.needsTrial())
    decode(size, format, /*shrink=*/8);
  else if (size.countValues() >> 20 >= size_t(mostJpegMebibytes))
    refuseLargeJpeg();
  listener(size.height, size.width, size.channels);
  Grid<uint8_t> decoded = decode(size, format, /*shrink=*/1);
  Raster raster{.pixels = size.allocate(),
                .isLossy = isLossy,
                .turn = readExifTurn(exif)};
  Grid<uint16_t> &pixels = raster.pixels;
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

Raster ftc::decodeJpeg(std::string_view bytes, const SizeListener &listener) {
  return JpegReader(bytes).read(listener);
}

#endif
