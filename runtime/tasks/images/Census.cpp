//===- Census.cpp - The values that masks hold ----------------------------===//

#include "runtime/tasks/images/Census.h"

#include "support/Units.h"

#include <set>

using namespace ftc;

Census::Census(const Grid<MaskValue> &mask, const std::vector<Color> &palette,
               std::string_view file, size_t most) {
  auto entry = entries.end();
  for (MaskValue value : mask.values) {
    if (entry == entries.end() || entry->first != value)
      entry = entries.size() < most ? entries.try_emplace(value).first
                                    : entries.find(value);
    if (entry != entries.end())
      ++entry->second.pixels;
  }
  for (auto &[value, found] : entries) {
    found.file = file;
    if (size_t(value) < palette.size())
      found.shown = palette[value];
  }
}

void Census::add(const Census &other) {
  hasOneBeside255 |= other.entries.contains(1) && other.entries.contains(255);
  for (const auto &[value, found] : other.entries) {
    auto [place, isNew] = entries.try_emplace(value, found);
    Entry &entry = place->second;
    entry.pixels += isNew ? 0 : found.pixels;
    if (conflict.empty() && entry.shown && found.shown &&
        entry.shown != found.shown)
      conflict = fmt::format("index {} is {} in {}, but {} in {}", value,
                             formatColor(*entry.shown), entry.file,
                             formatColor(*found.shown), found.file);
  }
}

std::string Census::describe() const {
  constexpr size_t mostListed = 16;
  std::vector<std::pair<MaskValue, Entry>> sorted(entries.begin(),
                                                  entries.end());
  std::ranges::stable_sort(sorted, std::greater<>(),
                           [](const auto &item) { return item.second.pixels; });
  sorted.resize(std::min(sorted.size(), mostListed));
  std::string text;
  for (const auto &[value, found] : sorted)
    text += fmt::format("\n  {}{}: {}, first in {}", formatMaskValue(value),
                        found.shown ? fmt::format(" (the index of {})",
                                                  formatColor(*found.shown))
                                    : "",
                        formatCount(found.pixels, "pixel"), found.file);
  if (entries.size() > mostListed)
    text += fmt::format("\n  and {} more", entries.size() - mostListed);
  return text;
}

std::string Census::suggestLabels(size_t classes) const {
  // Two tools drew the same object, one as 1 and the other as 255.
  if (classes == 2 && entries.size() == 3 && entries.contains(0) &&
      entries.contains(1) && entries.contains(255) && !hasOneBeside255 &&
      conflict.empty())
    return "{ class0 = 0, class1 = [1, 255] }";
  bool needsColors = !conflict.empty() || entries.rbegin()->first >= colorFlag;
  std::map<std::string, uint64_t> pixels;
  std::vector<std::string> values;
  std::set<std::string> indices;
  for (const auto &[value, found] : entries) {
    std::string text =
        needsColors
            ? '"' + formatColor(found.shown.value_or(toColor(value))) + '"'
            : std::to_string(value);
    if (!pixels.contains(text))
      values.push_back(text);
    pixels[text] += found.pixels;
    if (!needsColors && size_t(value) < classes)
      indices.insert(text);
  }
  // A class index is a class however rare it is, as beside the 255 of an
  // outline. Of the others, the rarest are the likeliest to be no class.
  std::vector<std::string> byCount = values;
  std::ranges::stable_sort(
      byCount, std::greater<>(), [&](const std::string &text) {
        return std::pair(indices.contains(text), pixels[text]);
      });
  std::string named, ignored;
  size_t count = 0;
  for (const std::string &text : values) {
    if (size_t(std::ranges::find(byCount, text) - byCount.begin()) < classes)
      named += fmt::format("{}class{} = {}", named.empty() ? "" : ", ", count++,
                           text);
    else
      ignored += (ignored.empty() ? "" : ", ") + text;
  }
  return fmt::format("{{ {}{} }}", named,
                     ignored.empty() ? "" : ", ignore = [" + ignored + "]");
}
