//===- Dataset.cpp - Examples as they are trained -------------------------===//

#include "runtime/data/Dataset.h"

#include "support/Hash.h"

#include <algorithm>
#include <format>

namespace ftc {

size_t Example::rows() const { return std::ranges::count(trained, 1); }

void Dataset::add(const Example &example) {
  entries.push_back({ids.size(), example.tokens(), example.line, example.shared,
                     example.fork, example.weight});
  ids.insert(ids.end(), example.ids.begin(), example.ids.end());
  trained.insert(trained.end(), example.trained.begin(), example.trained.end());
}

Example Dataset::operator[](size_t index) const {
  const Entry &entry = entries.at(index);
  return {std::span(ids).subspan(entry.start, entry.tokens),
          std::span(trained).subspan(entry.start, entry.tokens),
          entry.weight,
          entry.line,
          entry.shared,
          entry.fork};
}

std::string Dataset::placeOf(size_t index) const {
  return std::format("{}:{}", fileOf(index).string(), (*this)[index].line);
}

Totals Dataset::totals() const {
  return {ids.size(), Example{ids, trained}.rows(), size()};
}

Totals Dataset::totals(std::span<const size_t> indices) const {
  Totals sum{.examples = indices.size()};
  for (size_t index : indices) {
    sum.tokens += (*this)[index].tokens();
    sum.rows += (*this)[index].rows();
  }
  return sum;
}

std::string Dataset::hash() const {
  Hasher hasher;
  for (const Entry &entry : entries) {
    hasher.update(&entry.tokens, sizeof(entry.tokens));
    hasher.update(&entry.weight, sizeof(entry.weight));
    hasher.update(&entry.shared, sizeof(entry.shared));
    hasher.update(&entry.fork, sizeof(entry.fork));
  }
  hasher.update(ids.data(), ids.size() * sizeof(TokenId));
  hasher.update(trained.data(), trained.size());
  return hasher.hex();
}

std::string Dataset::summary() const {
  Totals sum = totals();
  std::string text =
      std::format("{} example{}, {} tokens ({} trained)", sum.examples,
                  sum.examples == 1 ? "" : "s", sum.tokens, sum.rows);
  for (const auto &[what, count] : counts)
    text += std::format("; {} {}", count, what);
  return text;
}

} // namespace ftc
