//===- Component.cpp - A part of a tokenizer's JSON -----------------------===//

#include "formats/tokenizer/Component.h"

#include "formats/tokenizer/Bpe.h"
#include "support/Error.h"

namespace ftc {

Component Component::operator[](const std::string &key) const {
  static const SortedJson absent;
  if (*this && !value->is_object())
    reject("expected an object");
  auto found = value->find(key);
  return {found == value->end() ? absent : *found, file,
          path.empty() ? key : path + "." + key};
}

std::string Component::text() const {
  if (!value->is_string())
    reject("expected a string");
  return value->get<std::string>();
}

std::string Component::insertion() const {
  constexpr size_t maxBytes = 64;
  std::string inserted = text();
  if (inserted.size() > maxBytes)
    reject(fmt::format("expected a string of at most {} bytes", maxBytes));
  return inserted;
}

bool Component::flag(bool fallback) const {
  if (*this && !value->is_boolean())
    reject("expected true or false");
  return *this ? value->get<bool>() : fallback;
}

int32_t Component::count() const {
  if (!isTokenId(*value))
    reject(fmt::format("expected a whole number from 0 to {}", maxTokenId));
  return value->get<int32_t>();
}

std::vector<Component> Component::items() const {
  if (*this && !value->is_array())
    reject("expected a list");
  constexpr size_t maxItems = 1'000'000;
  if (value->size() > maxItems)
    reject(fmt::format("expected at most {} items", maxItems));
  std::vector<Component> entries;
  for (const SortedJson &entry : *value)
    entries.emplace_back(entry, file,
                         fmt::format("{}[{}]", path, entries.size()));
  return entries;
}

Regex Component::pattern() const {
  if (Component literal = (*this)["String"])
    return Regex::literal(literal.text());
  return Regex::oniguruma((*this)["Regex"].text(), place());
}

std::vector<Component> Component::flatten(const std::string &key) const {
  if (!*this)
    return {};
  if (type() != "Sequence")
    return {*this};
  constexpr size_t maxStages = 100;
  std::vector<Component> members;
  for (const Component &item : (*this)[key].items()) {
    std::ranges::move(item.flatten(key), std::back_inserter(members));
    if (members.size() > maxStages)
      reject(fmt::format("expected at most {} stages", maxStages));
  }
  return members;
}

std::string Component::place() const {
  return path.empty() ? file : file + ": " + path;
}

void Component::reject(std::string_view problem) const {
  refuse("{}: {}", place(), problem);
}

void Component::rejectType(std::string_view implemented) const {
  reject(fmt::format("the type '{}' isn't implemented; ftc has {}", type(),
                     implemented));
}

} // namespace ftc
