//===- Raster.cpp - The pixels of a PNG, JPEG or TIFF file ----------------===//

#include "formats/pictures/Raster.h"

#include "formats/pictures/Codecs.h"
#include "support/Error.h"
#include "support/Files.h"

using namespace ftc;
using namespace std::string_view_literals;

Color Raster::getColor(size_t pixel) const {
  const uint16_t *values = pixels.at(pixel);
  if (!palette.empty())
    return palette[*values];
  int shift = white == 255 ? 0 : 8, step = isGrey() ? 0 : 1;
  return makeColor(values[0] >> shift, values[step] >> shift,
                   values[size_t{2} * step] >> shift);
}

static Raster decodeAnyFormat(const std::filesystem::path &path,
                              std::string_view bytes,
                              const SizeListener &listener) {
  if (bytes.starts_with("\x89PNG"))
    return decodePng(bytes, listener);
  if (bytes.starts_with("\xff\xd8"))
    return decodeJpeg(bytes, listener);
  for (std::string_view magic : {"II*\0"sv, "MM\0*"sv, "II+\0"sv, "MM\0+"sv})
    if (bytes.starts_with(magic))
      return decodeTiff(path, listener);
  if (bytes.starts_with("version https://git-lfs"))
    refuse("it is a Git LFS pointer, not the image; run git lfs pull");
  refuse("it is {}; save it as PNG, JPEG or TIFF",
         bytes.empty() ? "empty" : "of no format that is read");
}

Raster ftc::readRaster(const std::filesystem::path &path,
                       const SizeListener &listener) {
  MappedFile file(path);
  try {
    Raster raster = decodeAnyFormat(path, file.bytes(), listener);
    if (!raster.palette.empty())
      for (size_t pixel = 0; pixel < raster.pixels.countPixels(); ++pixel)
        if (*raster.pixels.at(pixel) >= raster.palette.size())
          refuse("it is damaged: a pixel lies outside its palette");
    raster.turn.apply(raster.pixels);
    return raster;
  } catch (const InputError &error) {
    refuse("{}: {}", path.string(), error.what());
  }
}

static Grid<uint16_t> expandPalette(const Raster &raster) {
  Grid<uint16_t> colors(raster.pixels.height, raster.pixels.width, 3);
  for (size_t pixel = 0; pixel < colors.countPixels(); ++pixel)
    for (int channel = 0; channel < 3; ++channel)
      colors.at(pixel)[channel] = getChannel(raster.getColor(pixel), channel);
  return colors;
}

Grid<uint16_t> ftc::selectChannels(Raster raster, int channels,
                                   const std::filesystem::path &path) {
  if (!raster.palette.empty())
    raster = {expandPalette(raster)};
  Grid<uint16_t> &source = raster.pixels;
  bool converts = raster.isPicture() && (channels == 1 || channels == 3);
  if (source.channels != channels && !converts)
    refuse("{}: it has {} channels, but model.channels is {}", path.string(),
           source.channels, channels);

  int64_t scale = 65535 / raster.white;
  if (source.channels == channels) {
    for (uint16_t &value : source.values)
      value *= scale;
    return std::move(source);
  }
  Grid<uint16_t> result(source.height, source.width, channels);
  bool takesLuma = channels == 1 && !raster.isGrey();
  size_t step = channels == 3 && raster.isGrey() ? 0 : 1;
  for (size_t pixel = 0; pixel < source.countPixels(); ++pixel) {
    const uint16_t *from = source.at(pixel);
    uint16_t *to = result.at(pixel);
    if (takesLuma)
      *to = ((299 * from[0] + 587 * from[1] + 114 * from[2]) * scale + 500) /
            1000;
    else
      for (int channel = 0; channel < channels; ++channel)
        to[channel] = from[channel * step] * scale;
  }
  return result;
}
