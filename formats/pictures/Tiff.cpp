//===- Tiff.cpp - TIFF files, on libtiff ----------------------------------===//

#include "formats/pictures/Codecs.h"
#include "support/Error.h"

#include <cstring>
#include <functional>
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
  FTC_IMPORT(TIFFReadScanline);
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

  ClaimedSize readHeader();
  /// Each follows `readHeader`. The first keeps one row or tile at a time.
  void tryPixels(const ClaimedSize &size) const;
  Raster read(const ClaimedSize &size);

private:
  /// What the image has of a strip or a tile, in one channel or in all.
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

  void readPalette();
  void forEachBlock(const ClaimedSize &size,
                    const std::function<void(const Block &)> &visit) const;
  /// The strip's or tile's number, and the bytes in each of its rows.
  std::pair<uint32_t, size_t> locate(const Block &block) const;
  std::vector<uint8_t> decode(const Block &block) const;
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

ClaimedSize TiffReader::readHeader() {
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
  // A fax has no other way to store black, so it means what it shows.
  raster.isInverted = isInverted && compression != COMPRESSION_CCITTRLE &&
                      compression != COMPRESSION_CCITTFAX3 &&
                      compression != COMPRESSION_CCITTFAX4;
  raster.white = bits > 8 ? 65535 : 255;
  raster.turn = Turn::fromOrientation(getField<uint16_t>(TIFFTAG_ORIENTATION));
  return {getField<uint32_t>(TIFFTAG_IMAGELENGTH),
          getField<uint32_t>(TIFFTAG_IMAGEWIDTH),
          getField<uint16_t>(TIFFTAG_SAMPLESPERPIXEL)};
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

void TiffReader::forEachBlock(
    const ClaimedSize &size,
    const std::function<void(const Block &)> &visit) const {
  bool isTiled = api.TIFFIsTiled(file);
  auto height = int(std::min<uint32_t>(
      getField<uint32_t>(isTiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP),
      size.height));
  int width = int(std::min<uint32_t>(
      isTiled ? getField<uint32_t>(TIFFTAG_TILEWIDTH) : size.width,
      size.width));
  bool hasPlanes =
      getField<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  int channels = hasPlanes ? 1 : size.channels;
  if (height == 0 || width == 0)
    refuseDamage();
  for (int channel = 0; channel < size.channels; channel += channels)
    for (int top = 0; top < size.height; top += height)
      for (int left = 0; left < size.width; left += width)
        visit({top, left, std::min(height, size.height - top),
               std::min(width, size.width - left), channel, channels});
}

std::pair<uint32_t, size_t> TiffReader::locate(const Block &block) const {
  constexpr int mostMebibytes = 256;
  bool isTile = api.TIFFIsTiled(file);
  tmsize_t stride =
      isTile ? api.TIFFTileRowSize(file) : api.TIFFScanlineSize(file);
  if (double(stride) * (isTile ? block.height : 1) > (mostMebibytes << 20))
    refuse("it is a TIFF file whose {} are larger than {} MiB; save it in "
           "smaller tiles",
           isTile ? "tiles" : "rows", mostMebibytes);
  uint32_t index =
      isTile ? api.TIFFComputeTile(file, block.left, block.top, 0,
                                   block.firstChannel)
             : api.TIFFComputeStrip(file, block.top, block.firstChannel);
  // libtiff would read the file's header in place of a block that is missing.
  if (stride * 8 < int64_t(block.width) * block.channels * bits ||
      api.TIFFGetStrileOffset(file, index) == 0)
    refuseDamage();
  return {index, stride};
}

std::vector<uint8_t> TiffReader::decode(const Block &block) const {
  auto [index, stride] = locate(block);
  std::vector<uint8_t> bytes(stride * block.height);
  auto *readEncoded = api.TIFFIsTiled(file) ? api.TIFFReadEncodedTile
                                            : api.TIFFReadEncodedStrip;
  if (readEncoded(file, index, bytes.data(), std::ssize(bytes)) !=
      std::ssize(bytes))
    refuseDamage();
  return bytes;
}

void TiffReader::tryPixels(const ClaimedSize &size) const {
  forEachBlock(size, [&](const Block &block) {
    if (api.TIFFIsTiled(file))
      return void(decode(block));
    // One strip may be the whole image.
    std::vector<uint8_t> row(locate(block).second);
    for (int y = block.top; y < block.top + block.height; ++y)
      if (api.TIFFReadScanline(file, row.data(), y, block.firstChannel) < 0)
        refuseDamage();
  });
  refuseFurtherPages();
}

void TiffReader::readBlock(const Block &block) {
  std::vector<uint8_t> bytes = decode(block);
  size_t stride = bytes.size() / block.height;
  Grid<uint16_t> &pixels = raster.pixels;
  for (int y = 0; y < block.height; ++y)
    for (int x = 0; x < block.width; ++x)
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

Raster TiffReader::read(const ClaimedSize &size) {
  raster.pixels = size.allocate();
  forEachBlock(size, [&](const Block &block) { readBlock(block); });
  refuseFurtherPages();
  return std::move(raster);
}

Raster ftc::decodeTiff(const std::filesystem::path &path,
                       const SizeListener &listener) {
  TiffReader reader(path);
  ClaimedSize size = reader.readHeader();
  if (size.needsTrial()) {
    TiffReader trial(path);
    trial.tryPixels(trial.readHeader());
  }
  listener(size.height, size.width, size.channels);
  return reader.read(size);
}
