//===- TwoReadings.cpp - Masks that store one thing and show another ------===//

#include "runtime/tasks/images/Labels.h"

#include "support/Error.h"

using namespace ftc;

/// A line of a recipe, with each class's share of the pixels as a comment.
std::string Labels::describeReading(const Census &found, bool isShown) const {
  double all = 0;
  for (const auto &[value, entry] : found.entries)
    all += double(entry.pixels);
  std::string mapping, shares, ignored;
  size_t index = 0;
  for (MaskValue value : findEvidentValues(found)) {
    auto entry = found.entries.find(value);
    std::string name = (index ? ", " : "") + makeName(index);
    mapping += fmt::format("{} = {}", name,
                           isShown ? '"' + formatColor(toColor(value)) + '"'
                                   : formatMaskValue(value));
    shares += fmt::format("{} {:.1f}%", name,
                          entry == found.entries.end()
                              ? 0
                              : 100 * double(entry->second.pixels) / all);
    ++index;
  }
  for (const auto &[value, label] : classOf)
    if (label == Sample::ignored)
      ignored +=
          (ignored.empty() ? ", ignore = [" : ", ") + formatMaskValue(value);
  return fmt::format("\n  labels = {{ {}{}{} }}  # as {}: {}", mapping, ignored,
                     ignored.empty() ? "" : "]", isShown ? "shown" : "stored",
                     shares);
}

void Labels::requireOneReading(std::span<const Census *const> masks) const {
  if (namesClasses)
    return;
  Census stored, shown;
  // The first file that shows each value as each colour.
  std::map<std::pair<MaskValue, MaskValue>, std::string_view> pairings;
  for (const Census *mask : masks) {
    for (const auto &[value, found] : mask->entries) {
      if (isIgnored(value))
        continue;
      MaskValue color = found.shown ? toMaskValue(*found.shown) : value;
      stored.entries[value].pixels += found.pixels;
      shown.entries[color].pixels += found.pixels;
      pairings.try_emplace({value, color}, found.file);
    }
  }
  std::vector<MaskValue> byValue = findEvidentValues(stored);
  std::vector<MaskValue> byColor = findEvidentValues(shown);
  if (byValue.empty() || byColor.empty())
    return;
  for (const auto &[pairing, file] : pairings)
    if (auto [value, color] = pairing;
        std::ranges::find(byValue, value) - byValue.begin() !=
        std::ranges::find(byColor, color) - byColor.begin())
      refuse("{} stores {} where it shows {}, so the masks can be read in two "
             "ways. Put one of these in the data section:{}{}",
             file, formatMaskValue(value), formatColor(toColor(color)),
             describeReading(stored, false), describeReading(shown, true));
}
