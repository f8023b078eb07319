//===- Suggest.cpp - Guessing what a mistyped name meant ------------------===//

#include "support/Suggest.h"

#include <algorithm>
#include <fmt/ranges.h>
#include <numeric>

namespace ftc {

/// Insertions, deletions, replacements and swaps of neighbours, ignoring case.
static size_t editDistance(std::string_view a, std::string_view b) {
  auto same = [&](size_t i, size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) ==
           std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector<size_t> row(b.size() + 1), above(row), twoAbove(row);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    twoAbove.swap(above);
    above.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      row[j] =
          std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + !same(i, j)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j))
        row[j] = std::min(row[j], twoAbove[j - 2] + 1);
    }
  }
  return row.back();
}

/// Whether `part` is most of `whole`, as `warmup` is of `warmup_steps`.
static bool isLargePartOf(std::string_view part, std::string_view whole) {
  return part.size() >= 4 && 2 * part.size() >= whole.size() &&
         whole.find(part) != whole.npos;
}

std::optional<std::string>
nearestName(std::string_view name, const std::vector<std::string> &candidates) {
  size_t allowed = std::max<size_t>(name.size() / 3, 1);
  std::optional<std::string> best;
  size_t bestDistance = SIZE_MAX;
  for (const std::string &candidate : candidates) {
    size_t distance = editDistance(name, candidate);
    bool close = (distance <= allowed && distance < name.size()) ||
                 isLargePartOf(name, candidate) ||
                 isLargePartOf(candidate, name);
    if (close && distance < bestDistance) {
      best = candidate;
      bestDistance = distance;
    }
  }
  return best;
}

std::string didYouMean(std::string_view name,
                       const std::vector<std::string> &candidates) {
  std::optional<std::string> nearest = nearestName(name, candidates);
  return nearest ? fmt::format("; did you mean '{}'?", *nearest) : "";
}

std::string quotedList(const std::vector<std::string> &names) {
  return names.empty() ? "" : fmt::format("'{}'", fmt::join(names, "', '"));
}

} // namespace ftc
