//===- DataKind.cpp - What a kind of data declares ------------------------===//

#include "support/settings/DataKind.h"

#include <algorithm>
#include <fmt/format.h>

using namespace ftc;

std::string BatchField::getInputName() const {
  return fmt::format("{}/{}", type == Type::Total ? "total" : prefix, name);
}

bool DataKind::has(CountKind kind) const {
  return std::ranges::count(axes, kind, &CountedAxis::kind);
}

const CountedAxis *DataKind::findAxis(std::string_view axis) const {
  auto found = std::ranges::find(axes, axis, &CountedAxis::name);
  return found == axes.end() ? nullptr : &*found;
}

const BatchField *DataKind::findField(std::string_view field) const {
  for (std::span<const BatchField> some : fields)
    if (auto found = std::ranges::find(some, field, &BatchField::name);
        found != some.end())
      return &*found;
  return nullptr;
}
