//===- MaskChannels.cpp - Where in its file a mask is drawn ---------------===//

#include "runtime/tasks/images/MaskChannels.h"

#include <optional>
#include <set>
#include <span>

using namespace ftc;

static uint64_t getInk(const Raster &mask, size_t pixel) {
  const uint16_t *own = mask.pixels.at(pixel);
  size_t step = mask.isGrey() ? 0 : 1;
  return uint64_t(own[0]) << 32 | uint64_t(own[step]) << 16 | own[2 * step];
}

static uint16_t getAlpha(const Raster &mask, size_t pixel) {
  return mask.pixels.at(pixel)[mask.pixels.channels - 1];
}

static bool isContrary(const Raster &mask) {
  for (size_t pixel = 0; pixel < mask.pixels.countPixels(); ++pixel)
    if ((getAlpha(mask, pixel) == 0) == (getInk(mask, pixel) == 0))
      return false;
  return true;
}

static AlphaUse findAlphaUse(const Raster &mask) {
  AlphaUse use{getAlpha(mask, 0) ? AlphaUse::Opaque : AlphaUse::Transparent,
               getInk(mask, 0)};
  for (size_t pixel = 1; pixel < mask.pixels.countPixels(); ++pixel) {
    if (getInk(mask, pixel) != use.ink)
      return {isContrary(mask) ? AlphaUse::Contrary : AlphaUse::Unused};
    if (getAlpha(mask, pixel) != getAlpha(mask, 0))
      use.kind = AlphaUse::Drawn;
  }
  return use;
}

static void keepAlpha(Raster &mask) {
  Grid<uint16_t> alpha(mask.pixels.height, mask.pixels.width);
  for (size_t pixel = 0; pixel < alpha.countPixels(); ++pixel)
    *alpha.at(pixel) = getAlpha(mask, pixel);
  mask.pixels = std::move(alpha);
}

/// A transparent background of its own colour hides nothing, and a recipe may
/// name that colour. Nor is anything hidden if no pixel at all is visible.
static bool hidesStrokes(const Raster &mask) {
  std::optional<uint64_t> hidden;
  bool isMixed = false;
  for (size_t pixel = 0; pixel < mask.pixels.countPixels(); ++pixel)
    if (getAlpha(mask, pixel) == 0) {
      isMixed |= hidden && hidden != getInk(mask, pixel);
      hidden = getInk(mask, pixel);
    }
  for (size_t pixel = 0; hidden && pixel < mask.pixels.countPixels(); ++pixel)
    if (getAlpha(mask, pixel) > 0 && (isMixed || hidden == getInk(mask, pixel)))
      return true;
  return false;
}

static void clearTransparentPixels(Raster &mask) {
  for (size_t pixel = 0; pixel < mask.pixels.countPixels(); ++pixel)
    if (getAlpha(mask, pixel) == 0)
      std::fill_n(mask.pixels.at(pixel), mask.pixels.channels, 0);
}

/// An optimizer stores a mask that was drawn in alpha as a palette of one
/// colour, in an order of its own.
static AlphaUse extractPaletteAlpha(Raster &mask) {
  std::vector<uint8_t> alpha = mask.paletteAlpha;
  alpha.resize(mask.palette.size(), 255);
  if (mask.paletteAlpha.empty() ||
      std::set(mask.palette.begin(), mask.palette.end()).size() > 1 ||
      std::set(alpha.begin(), alpha.end()).size() < alpha.size())
    return {};
  AlphaUse use{AlphaUse::Drawn};
  for (int channel = 0; channel < 3; ++channel)
    use.ink = use.ink << 16 | getChannel(mask.palette[0], channel);
  for (uint16_t &value : mask.pixels.values)
    value = alpha[value];
  mask.palette.clear();
  return use;
}

/// A colour is a 16-bit channel's upper half, which would make all of these
/// black.
static bool holdsSmallNumbers(const Raster &mask) {
  for (size_t pixel = 0; pixel < mask.pixels.countPixels(); ++pixel)
    if (std::ranges::max(std::span(mask.pixels.at(pixel), 3)) > 255)
      return false;
  return true;
}

AlphaUse ftc::extractMask(Raster &mask, bool prefersAlpha) {
  if (!mask.palette.empty())
    return extractPaletteAlpha(mask);
  AlphaUse use;
  if (mask.pixels.channels == 2 || mask.pixels.channels == 4) {
    use = findAlphaUse(mask);
    if (use.kind == AlphaUse::Drawn || prefersAlpha)
      keepAlpha(mask);
    else if (hidesStrokes(mask))
      clearTransparentPixels(mask);
  }
  if (mask.white > 255 && !mask.isGrey() && holdsSmallNumbers(mask))
    mask.white = 255;
  return use;
}
