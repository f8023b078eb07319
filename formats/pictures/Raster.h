//===- Raster.h - The pixels of a PNG, JPEG or TIFF file ------------------===//

#ifndef FTC_FORMATS_PICTURES_RASTER_H
#define FTC_FORMATS_PICTURES_RASTER_H

#include "formats/pictures/Grid.h"

#include <filesystem>
#include <functional>

namespace ftc {

/// `0xRRGGBB`
using Color = uint32_t;

constexpr int getChannel(Color color, int channel) {
  return int(color >> (16 - 8 * channel) & 0xff);
}
constexpr Color makeColor(int red, int green, int blue) {
  return red << 16 | green << 8 | blue;
}

/// A file's own values, with no gamma or colour profile applied. Grey of under
/// 8 bits is stretched to 8.
struct Raster {
  /// Whether it is grey or colour, with or without alpha after that.
  bool isPicture() const { return pixels.channels <= 4; }
  bool isGrey() const { return palette.empty() && pixels.channels <= 2; }

  /// For a picture, in 8 bits.
  Color getColor(size_t pixel) const;

  Grid<uint16_t> pixels;
  /// 255 or 65535.
  int white = 255;
  /// If not empty, the first channel holds indices into it.
  std::vector<Color> palette;
  /// The alpha of the palette's first entries. The others are opaque.
  std::vector<uint8_t> paletteAlpha;
  bool isLossy = false;
  /// Whether the file stores `white` less each value, and may mean that.
  bool isInverted = false;
  /// What the file asks for, and `readRaster` has done.
  Turn turn;
};

/// Hears of a file's size before its pixels are given memory.
using SizeListener = std::function<void(int height, int width, int channels)>;

/// Goes by the file's contents, not its name, and makes the picture upright.
Raster readRaster(
    const std::filesystem::path &path,
    const SizeListener &listener = [](int, int, int) {});

/// The channels that a model takes, from 0 to 65535. Colour becomes grey by
/// ITU-R 601 luma, grey is repeated, and alpha is dropped unless the model has
/// a channel for it. A refusal names `path`.
Grid<uint16_t> selectChannels(Raster raster, int channels,
                              const std::filesystem::path &path);

/// Takes one channel or three, and gives bytes that `isOwnPng` knows.
std::string encodePng(const Raster &raster);
bool isOwnPng(std::string_view bytes);

} // namespace ftc

#endif // FTC_FORMATS_PICTURES_RASTER_H
