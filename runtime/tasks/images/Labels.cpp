//===- Labels.cpp - From a mask's values to classes, and back -------------===//

#include "runtime/tasks/images/Labels.h"

#include "support/Console.h"
#include "support/Error.h"

#include <cmath>
#include <numeric>

using namespace ftc;

/// What `data.unknown_labels = ignore` turns a value into.
constexpr MaskValue unknownValue = 2 * colorFlag;

void Labels::indexClasses() {
  for (size_t index = 0; index < classes.size(); ++index)
    for (MaskValue value : classes[index].values)
      classOf[value] = int32_t(index);
  if (unknown == Unknown::Ignore)
    classOf[unknownValue] = Sample::ignored;
}

std::string Labels::makeName(size_t index) const {
  return count > 2    ? fmt::format("class{}", index)
         : index == 0 ? "background"
                      : "foreground";
}

std::vector<std::string> Labels::listNames() const {
  std::vector<std::string> names(count);
  for (size_t index = 0; index < count; ++index)
    names[index] = classes.empty() ? makeName(index) : classes[index].name;
  return names;
}

void Labels::useValues(const std::vector<MaskValue> &values) {
  for (MaskValue value : values)
    classes.push_back({makeName(classes.size()), {value}});
  indexClasses();
}

bool Labels::isIgnored(MaskValue value) const {
  auto known = classOf.find(value);
  return known != classOf.end() && known->second == Sample::ignored;
}

MaskValue Labels::findNearest(MaskValue value) const {
  auto measure = [&](const auto &label) {
    if (value < colorFlag && label.first < colorFlag)
      return 3 * std::pow(value - label.first, 2);
    double distance = 0;
    for (int channel = 0; channel < 3; ++channel)
      distance += std::pow(getChannel(toColor(value), channel) -
                               getChannel(toColor(label.first), channel),
                           2);
    return distance;
  };
  return std::ranges::min_element(classOf, {}, measure)->first;
}

/// `level` is how bright the pixel looks, which an index doesn't tell.
MaskValue Labels::applyRules(MaskValue value, int level) const {
  if (threshold && !isIgnored(value))
    return classes[level > *threshold].values.front();
  if (classOf.contains(value) || unknown == Unknown::Stop)
    return value;
  return unknown == Unknown::Ignore ? unknownValue : findNearest(value);
}

/// What a WhiteIsZero file shows for each value that it stores.
static std::vector<Color> makeInvertedPalette(int white) {
  std::vector<Color> palette(white + 1);
  for (int stored = 0; stored <= white; ++stored) {
    int grey = (white - stored) >> (white == 255 ? 0 : 8);
    palette[stored] = makeColor(grey, grey, grey);
  }
  return palette;
}

std::pair<Grid<MaskValue>, Census> Labels::read(const Raster &mask,
                                                std::string_view file) const {
  if (!mask.isPicture())
    refuse("{}: a mask has one channel or is in colour, but this has {}", file,
           mask.pixels.channels);
  if (mask.isLossy && !threshold && unknown != Unknown::Nearest)
    refuse("{}: JPEG compression blurs a mask's values. Save the masks as PNG, "
           "or give a rule: data.mask_threshold = 127, or data.labels with "
           "data.unknown_labels = nearest",
           file);
  bool hasIndices = !mask.palette.empty() && !namesColors;
  Grid<MaskValue> values(mask.pixels.height, mask.pixels.width);
  MaskValue last = -1, result = 0;
  for (size_t pixel = 0; pixel < values.countPixels(); ++pixel) {
    const uint16_t *own = mask.pixels.at(pixel);
    bool isGrey = mask.isGrey() || (mask.palette.empty() && own[0] == own[1] &&
                                    own[1] == own[2]);
    // A number in the recipe is what a file stores, and a colour what it shows.
    int grey = !mask.isInverted ? *own
               : namesColors    ? getChannel(mask.getColor(pixel), 0)
                                : mask.white - *own;
    Color color = isGrey ? 0 : mask.getColor(pixel);
    MaskValue value = isGrey || hasIndices ? grey : toMaskValue(color);
    if (std::exchange(last, value) != value)
      result = applyRules(
          value, isGrey ? grey
                        : std::max({getChannel(color, 0), getChannel(color, 1),
                                    getChannel(color, 2)}));
    *values.at(pixel) = result;
  }
  std::vector<Color> palette;
  if (mask.isInverted && !namesColors)
    palette = makeInvertedPalette(threshold ? 255 : mask.white);
  else if (hasIndices && !threshold)
    palette = mask.palette;
  // Room for every label, and for enough others to show what is wrong.
  Census census(values, palette, file, classOf.size() + count + 256);
  return {std::move(values), std::move(census)};
}

static bool isFullScale(MaskValue value) {
  return value == 255 || value == 65535;
}

std::vector<MaskValue> Labels::findEvidentValues(const Census &found) const {
  if (found.entries.empty())
    return {};
  MaskValue highest = found.entries.rbegin()->first;
  if (size_t(highest) < count && highest > 0) {
    std::vector<MaskValue> indices(count);
    std::iota(indices.begin(), indices.end(), 0);
    return indices;
  }
  if (count == 2 && found.entries.size() == 2 && found.entries.contains(0) &&
      (isFullScale(highest) || highest >= colorFlag))
    return {0, highest};
  return {};
}

void Labels::infer(const Census &all) {
  Census found = findUnknown(all);
  if (found.entries.empty())
    refuse("every pixel of every mask is ignored; check data.labels");
  if (std::vector<MaskValue> values = findEvidentValues(found);
      !values.empty() && all.conflict.empty()) {
    useValues(values);
    if (size_t(values.back()) < count)
      return say("note: taking the masks' values as class indices, 0 to {}",
                 count - 1);
    return say("note: the masks hold only 0 and {0}, so {0} is foreground",
               formatMaskValue(values.back()));
  }
  found.conflict = all.conflict;
  found.hasOneBeside255 = all.hasOneBeside255;
  bool isSoft = found.entries.size() > count + 8;
  refuse(
      "it is not evident which of {} classes the masks' values stand for{}. "
      "They hold:{}\n{}",
      count, all.conflict.empty() ? "" : ", since " + all.conflict,
      found.describe(),
      !isSoft ? "Say so in the data section, as in\n  labels = " +
                    found.suggestLabels(count)
      : count == 2
          ? "If their edges are soft, set data.mask_threshold = 127; if they "
            "number objects, set it to 0. Otherwise give data.labels."
          : "Give data.labels, and if their edges are soft, "
            "data.unknown_labels = nearest.");
}

void Labels::settle(const Census &all) {
  if (classes.empty()) {
    infer(all);
  } else if (Census rest = findUnknown(all);
             count == 2 && classes[0].values == std::vector{0} &&
             classes[1].values == std::vector{1} && !all.entries.contains(1) &&
             rest.entries.size() == 1 &&
             isFullScale(rest.entries.begin()->first)) {
    classes[1].values = {rest.entries.begin()->first};
    indexClasses();
    say("note: the masks hold no 1, only 0 and {0}, so {0} is '{1}'",
        classes[1].values[0], classes[1].name);
  } else if (!all.conflict.empty()) {
    say("warning: data.labels names indices, and {}; if the colours are what "
        "counts, name those",
        all.conflict);
  }
  for (Class &label : classes)
    if (auto found = all.entries.find(label.values[0]);
        found != all.entries.end())
      label.shown = found->second.shown;
}

Census Labels::findUnknown(const Census &census) const {
  Census rest;
  for (const auto &[value, found] : census.entries)
    if (!classOf.contains(value))
      rest.entries[value] = found;
  return rest;
}

std::string Labels::explainUnknown(const Census &rest) const {
  return fmt::format(
      "the masks hold values that data.labels doesn't name:{}\nAdd them to a "
      "class or to 'ignore', as in ignore = [{}], or set data.unknown_labels "
      "to ignore or nearest{}.",
      rest.describe(), formatMaskValue(rest.entries.begin()->first),
      count == 2 ? ", or set data.mask_threshold" : "");
}

std::optional<size_t> Labels::findBackground() const {
  if (count == 2)
    return 0;
  auto found = std::ranges::find(classes, "background", &Class::name);
  if (found == classes.end())
    found = std::ranges::find_if(classes, [](const Class &label) {
      return std::ranges::count(label.values, 0) > 0;
    });
  return found == classes.end() ? std::optional<size_t>()
                                : found - classes.begin();
}

void Labels::toClasses(Grid<MaskValue> &mask) const {
  MaskValue last = -1;
  int32_t label = 0;
  for (int32_t &value : mask.values) {
    if (std::exchange(last, value) != value)
      label = getClass(value);
    value = label;
  }
}

Json Labels::toJson() const {
  Json json = Json::array();
  for (const Class &label : classes) {
    MaskValue value = label.values.front();
    json.push_back({{"name", label.name}, {"value", value}});
    if (namesColors || value >= colorFlag)
      json.back()["value"] = formatColor(toColor(value));
    if (label.shown)
      json.back()["palette"] = formatColor(*label.shown);
  }
  return json;
}

Labels::Labels(const Json &json) : count(json.size()) {
  for (const Json &label : json) {
    const Json &value = label.at("value");
    namesColors |= value.is_string();
    classes.push_back(
        {label.at("name"),
         {value.is_string()
              ? toMaskValue(parseColor(value.get<std::string>()).value())
              : value.get<MaskValue>()},
         parseColor(label.value("palette", ""))});
  }
}

Raster Labels::draw(const Grid<int32_t> &prediction) const {
  MaskValue highest = 0;
  bool hasPalette = false;
  for (const Class &label : classes) {
    highest = std::max(highest, label.values.front());
    hasPalette |= label.shown.has_value();
  }
  bool isColor = namesColors || highest >= colorFlag;
  Raster mask{{prediction.height, prediction.width, isColor ? 3 : 1},
              !isColor && highest > 255 ? 65535 : 255};
  if (hasPalette && !isColor && highest <= 255) {
    mask.palette.resize(256);
    for (size_t index = 0; index < classes.size(); ++index)
      mask.palette[classes[index].values.front()] = getColor(index);
  }
  for (size_t pixel = 0; pixel < prediction.countPixels(); ++pixel) {
    MaskValue value = classes[*prediction.at(pixel)].values.front();
    for (int channel = 0; channel < mask.pixels.channels; ++channel)
      mask.pixels.at(pixel)[channel] =
          isColor ? getChannel(toColor(value), channel) : value;
  }
  return mask;
}

Color Labels::getColor(size_t index) const {
  const Class &label = classes[index];
  if (label.shown)
    return *label.shown;
  if (namesColors || label.values.front() >= colorFlag)
    return toColor(label.values.front());
  if (index == 0 || count == 2)
    return index == 0 ? 0x000000 : 0xffffff;
  // Steps of the golden angle keep the hues of neighbours far apart.
  auto shade = [&](int channel) {
    return int(150 + 105 * std::cos(2.4 * double(index - 1) - 2.094 * channel));
  };
  return makeColor(shade(0), shade(1), shade(2));
}
