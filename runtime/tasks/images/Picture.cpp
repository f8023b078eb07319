//===- Picture.cpp - Images and masks side by side ------------------------===//

#include "runtime/tasks/images/Picture.h"

#include "support/Files.h"
#include "support/Ownership.h"

using namespace ftc;

/// Stretched from its darkest value to its brightest, which undoes most of a
/// normalization and makes 12 bits within 16 visible.
static Grid<Color> drawImage(const Grid<float> &image) {
  auto [darkest, brightest] = std::ranges::minmax(image.values);
  float scale = brightest > darkest ? 255 / (brightest - darkest) : 0;
  Grid<Color> panel(image.height, image.width);
  for (size_t pixel = 0; pixel < image.countPixels(); ++pixel) {
    auto shade = [&](int channel) {
      return int(
          (image.at(pixel)[image.channels >= 3 ? channel : 0] - darkest) *
          scale);
    };
    *panel.at(pixel) = makeColor(shade(0), shade(1), shade(2));
  }
  return panel;
}

Picture::Panel Picture::drawMask(const Grid<int32_t> &mask) const {
  std::vector<Color> colors(labels.classes.size());
  for (size_t index = 0; index < colors.size(); ++index)
    colors[index] = labels.getColor(index);
  Panel panel(mask.height, mask.width);
  for (int y = 0; y < mask.height; ++y)
    for (int x = 0; x < mask.width; ++x)
      *panel.at(y, x) = *mask.at(y, x) != Sample::ignored
                            ? colors[*mask.at(y, x)]
                        : (x + y) % 4 < 2 ? 0x606060
                                          : 0xa0a0a0;
  return panel;
}

void Picture::addRow(const Sample &sample, const Grid<int32_t> *prediction) {
  rows.push_back({drawImage(sample.image), drawMask(sample.labels)});
  if (prediction)
    rows.back().push_back(drawMask(*prediction));
}

void Picture::write(const std::filesystem::path &path) const {
  constexpr int gap = 4, leastSide = 192, gapShade = 200;
  if (rows.empty())
    return;
  const Panel &first = rows[0][0];
  int zoom = (leastSide - 1) / std::max(first.height, first.width) + 1;
  int height = first.height * zoom, width = first.width * zoom;
  Raster sheet{{int(rows.size()) * (height + gap) - gap,
                int(rows[0].size()) * (width + gap) - gap, 3, gapShade}};
  for (int y = 0; y < sheet.pixels.height; ++y) {
    for (int x = 0; x < sheet.pixels.width; ++x) {
      int down = y % (height + gap), across = x % (width + gap);
      if (down >= height || across >= width)
        continue;
      Color color = *rows[y / (height + gap)][x / (width + gap)].at(
          down / zoom, across / zoom);
      for (int channel = 0; channel < 3; ++channel)
        sheet.pixels.at(y, x)[channel] = getChannel(color, channel);
    }
  }
  createFolders(path.parent_path());
  replaceOwnFile(path, encodePng(sheet));
}
