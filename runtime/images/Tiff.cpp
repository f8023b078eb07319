//===- Tiff.cpp - TIFF files, on libtiff ----------------------------------===//

#include "runtime/images/Codecs.h"
#include "support/Error.h"

#include <cstring>
#include <tiffio.h>

using namespace ftc;

namespace {
struct Libtiff {
  static const Libtiff &get() {
    static const Libtiff instance;
    return instance;
  }

  SharedLibrary library = loadCodec("libtiff.so.6", "libtiff");
  // NOLINTBEGIN(readability-identifier-naming): the library's own names.
  FTC_IMPORT(TIFFClose);
  FTC_IMPORT(TIFFComputeStrip);
  FTC_IMPORT(TIFFComputeTile);
  FTC_IMPORT(TIFFGetFieldDefaulted);
  FTC_IMPORT(TIFFGetStrileOffset);
  FTC_IMPORT(TIFFIsTiled);
  FTC_IMPORT(TIFFOpenExt);
  FTC_IMPORT(TIFFOpenOptionsAlloc);
  FTC_IMPORT(TIFFOpenOptionsFree);
  FTC_IMPORT(TIFFOpenOptionsSetErrorHandlerExtR);
  FTC_IMPORT(TIFFOpenOptionsSetWarningHandlerExtR);
  FTC_IMPORT(TIFFReadDirectory);
  FTC_IMPORT(TIFFReadEncodedStrip);
  FTC_IMPORT(TIFFReadEncodedTile);
  FTC_IMPORT(TIFFScanlineSize);
  FTC_IMPORT(TIFFSetField);
  FTC_IMPORT(TIFFTileRowSize);
  // NOLINTEND(readability-identifier-naming)
};

class TiffReader {
public:
  explicit TiffReader(const std::filesystem::path &path);
  TiffReader(const TiffReader &) = delete;
  ~TiffReader() { api.TIFFClose(file); }

  Raster read();

private:
  /// A strip or a tile, of one channel or of all.
  struct Block {
    int top, left, height, width, firstChannel, channels;
  };

  template <typename T>
  T getField(uint32_t tag, T value = 0) const {
    api.TIFFGetFieldDefaulted(file, tag, &value);
    return value;
  }
  [[noreturn]] void refuseDamage() const {
    refuse("it is a TIFF file that can't be read: {}", problem.data());
  }

  void readHeader();
  void readPalette();
  void readBlock(const Block &block);
  uint16_t readSample(const uint8_t *row, size_t index) const;
  void refuseFurtherPages() const;

  const Libtiff &api = Libtiff::get();
  std::array<char, 200> problem = {"its data is cut short"};
  TIFF *file;
  Raster raster;
  int bits = 0;
  bool isSigned = false, isInverted = false;
};
} // namespace

TiffReader::TiffReader(const std::filesystem::path &path) {
  auto note = [](TIFF *, void *reader, const char *, const char *format,
                 va_list arguments) {
    if (auto *self = static_cast<TiffReader *>(reader))
      std::vsnprintf(self->problem.data(), self->problem.size(), format,
                     arguments);
    return 1;
  };
  TIFFOpenOptions *options = api.TIFFOpenOptionsAlloc();
  api.TIFFOpenOptionsSetErrorHandlerExtR(options, note, this);
  api.TIFFOpenOptionsSetWarningHandlerExtR(options, note, nullptr);
  file = api.TIFFOpenExt(path.c_str(), "rm", options);
  api.TIFFOpenOptionsFree(options);
  if (!file)
    refuseDamage();
}

void TiffReader::readPalette() {
  uint16_t *red = nullptr, *green = nullptr, *blue = nullptr;
  if (bits > 16 ||
      !api.TIFFGetFieldDefaulted(file, TIFFTAG_COLORMAP, &red, &green, &blue))
    refuse("it is a TIFF file whose palette is missing");
  // Some programs write colours of 8 bits where 16 belong.
  int count = 1 << bits, shift = 0;
  for (int i = 0; i < count; ++i)
    shift = (red[i] | green[i] | blue[i]) > 255 ? 8 : shift;
  for (int i = 0; i < count; ++i)
    raster.palette.push_back(
        makeColor(red[i] >> shift, green[i] >> shift, blue[i] >> shift));
}

void TiffReader::readHeader() {
  bits = getField<uint16_t>(TIFFTAG_BITSPERSAMPLE);
  auto format = getField<uint16_t>(TIFFTAG_SAMPLEFORMAT);
  isSigned = format == SAMPLEFORMAT_INT;
  if ((format != SAMPLEFORMAT_UINT && !isSigned) || bits > 32 ||
      !std::has_single_bit(unsigned(bits)))
    refuse("it is a TIFF file of {}-bit {}; save it with integers of 8 or 16 "
           "bits",
           bits, format == SAMPLEFORMAT_IEEEFP ? "floats" : "samples");

  auto compression = getField<uint16_t>(TIFFTAG_COMPRESSION);
  auto space = getField<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  raster.isLossy = compression == COMPRESSION_JPEG;
  if (space == PHOTOMETRIC_YCBCR && raster.isLossy)
    api.TIFFSetField(file, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  else if (space == PHOTOMETRIC_PALETTE)
    readPalette();
  else if (space > PHOTOMETRIC_RGB)
    refuse("it is a TIFF file that is neither grey nor RGB; save it as one of "
           "those");
  isInverted = space == PHOTOMETRIC_MINISWHITE;
  raster.white = bits > 8 ? 65535 : 255;
  raster.turn = Turn::fromOrientation(getField<uint16_t>(TIFFTAG_ORIENTATION));
  raster.allocate(getField<uint32_t>(TIFFTAG_IMAGELENGTH),
                  getField<uint32_t>(TIFFTAG_IMAGEWIDTH),
                  getField<uint16_t>(TIFFTAG_SAMPLESPERPIXEL));
}

uint16_t TiffReader::readSample(const uint8_t *row, size_t index) const {
  uint32_t value = 0;
  if (bits >= 8) {
    std::memcpy(&value, row + index * bits / 8, bits / 8);
    if (value > 65535 || (isSigned && value >> (bits - 1)))
      refuse("it holds values outside 0 to 65535; rescale it to 16 bits");
  } else {
    uint32_t largest = (1U << bits) - 1;
    value = row[index * bits / 8] >> (8 - bits - index * bits % 8) & largest;
    value *= raster.palette.empty() ? 255 / largest : 1;
  }
  return isInverted ? raster.white - value : value;
}

void TiffReader::readBlock(const Block &block) {
  Grid<uint16_t> &pixels = raster.pixels;
  bool isTile = api.TIFFIsTiled(file);
  tmsize_t stride =
      isTile ? api.TIFFTileRowSize(file) : api.TIFFScanlineSize(file);
  int height = std::min(block.height, pixels.height - block.top);
  int width = std::min(block.width, pixels.width - block.left);
  if (stride * 8 < int64_t(width) * block.channels * bits)
    refuseDamage();
  constexpr double mostPadding = 256 << 20;
  if (double(stride) * height > 2.0 * double(pixels.countBytes()) + mostPadding)
    refuse("it is damaged: its tiles are far larger than the image");
  std::vector<uint8_t> bytes(stride * height);
  auto size = tmsize_t(bytes.size());
  uint32_t index =
      isTile ? api.TIFFComputeTile(file, block.left, block.top, 0,
                                   block.firstChannel)
             : api.TIFFComputeStrip(file, block.top, block.firstChannel);
  auto *decode = isTile ? api.TIFFReadEncodedTile : api.TIFFReadEncodedStrip;
  // libtiff would read the file's header in place of a block that is missing.
  if (api.TIFFGetStrileOffset(file, index) == 0 ||
      decode(file, index, bytes.data(), size) != size)
    refuseDamage();
  for (int y = 0; y < height; ++y)
    for (int x = 0; x < width; ++x)
      for (int c = 0; c < block.channels; ++c)
        pixels.at(block.top + y, block.left + x)[block.firstChannel + c] =
            readSample(&bytes[y * stride], size_t(x) * block.channels + c);
}

void TiffReader::refuseFurtherPages() const {
  while (api.TIFFReadDirectory(file))
    if (!(getField<uint32_t>(TIFFTAG_SUBFILETYPE) &
          (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)))
      refuse("it is a TIFF file of several pages; save each as a file of its "
             "own");
}

Raster TiffReader::read() {
  readHeader();
  const Grid<uint16_t> &pixels = raster.pixels;
  bool isTiled = api.TIFFIsTiled(file);
  auto height = int(std::min<uint32_t>(
      getField<uint32_t>(isTiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP),
      pixels.height));
  int width =
      isTiled ? int(getField<uint32_t>(TIFFTAG_TILEWIDTH)) : pixels.width;
  bool hasPlanes =
      getField<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  int channels = hasPlanes ? 1 : pixels.channels;
  if (height <= 0 || width <= 0 || width > std::max(pixels.width, 1 << 16))
    refuseDamage();
  for (int channel = 0; channel < pixels.channels; channel += channels)
    for (int top = 0; top < pixels.height; top += height)
      for (int left = 0; left < pixels.width; left += width)
        readBlock({top, left, height, width, channel, channels});
  refuseFurtherPages();
  return std::move(raster);
}

Raster ftc::decodeTiff(const std::filesystem::path &path) {
  return TiffReader(path).read();
}
