//===- Object.cpp - The values of the language ----------------------------===//

#include "frontends/recipe/Object.h"

#include "support/settings/DataKinds.h"

#include "llvm/ADT/StringExtras.h"

namespace ftc::recipe {

Tally::Tally(const Contents &contents) {
  auto holdList = [&](const List &list) {
    for (const Object &item : list)
      depth = std::max(depth, item.tally.depth + 1);
  };
  auto holdMap = [&](const Map &map) {
    for (const auto &[key, item] : map) {
      depth = std::max(depth, item.tally.depth + 1);
      claim(sizeof(std::string) + key.size());
    }
  };
  claim(sizeof(Object));
  if (const auto *constant = std::get_if<Constant>(&contents)) {
    claim(constant->text().value_or("").size());
  } else if (const auto *list = std::get_if<List>(&contents)) {
    holdList(*list);
  } else if (const auto *map = std::get_if<Map>(&contents)) {
    holdMap(*map);
  } else if (const auto *arrow = std::get_if<Arrow>(&contents)) {
    holdList(arrow->ends);
  } else if (const auto *layer = std::get_if<Layer>(&contents)) {
    holdMap(layer->arguments);
    claim(layer->path.size());
  }
}

Object Object::from(const Constant &constant, const Span &span) {
  if (const auto *entries = constant.as<Constant::Map>()) {
    Map map;
    for (const auto &[name, item] : *entries)
      map[name] = from(item, span);
    return {std::move(map), span};
  }
  const auto *items = constant.as<Constant::List>();
  if (!items)
    return {constant, span};
  List list;
  for (const Constant &item : *items)
    list.push_back(from(item, span));
  return {std::move(list), span};
}

Object Object::from(llvm::ArrayRef<Axis> axes) {
  List list;
  for (const Axis &axis : axes)
    list.push_back({axis});
  return {std::move(list)};
}

mlir::Value Object::tensor() const {
  return as<mlir::Value>() ? *as<mlir::Value>() : mlir::Value();
}

std::optional<Constant> Object::constant() const {
  if (const auto *constant = as<Constant>())
    return *constant;
  if (const auto *axis = as<Axis>(); axis && !axis->isDynamic())
    return Constant{axis->size};
  return std::nullopt;
}

bool Object::isNone() const {
  return as<Constant>() && as<Constant>()->as<Word>() &&
         as<Constant>()->text() == "none";
}

bool isDataAxis(std::string_view name) {
  return llvm::any_of(kinds::all, [&](const DataKind *kind) {
    const CountedAxis *axis = kind->findAxis(name);
    return axis && axis->kind != CountKind::Repetition;
  });
}

std::string describe(const Axis &axis) {
  return axis.isDynamic() ? axis.name.str()
                          : fmt::format("{}={}", axis.name.str(), axis.size);
}

std::string describe(llvm::ArrayRef<Axis> axes) {
  return Object::from(axes).describe();
}

std::string Object::describe() const {
  if (const auto *constant = as<Constant>())
    return constant->str();
  if (const auto *axis = as<Axis>())
    return recipe::describe(*axis);
  if (tensor())
    return model::axesOf(tensor()).empty()
               ? "a number computed in the step"
               : "a tensor " + recipe::describe(model::axesOf(tensor()));
  if (const auto *list = as<List>()) {
    auto items = llvm::map_to_vector(*list, std::mem_fn(&Object::describe));
    return "[" + llvm::join(items, ", ") + "]";
  }
  if (const auto *arrow = as<Arrow>())
    return arrow->ends[0].describe() + " -> " + arrow->ends[1].describe();
  if (const auto *layer = as<Layer>())
    return layer->path.empty() ? "the model"
                               : fmt::format("the layer '{}'", layer->path);
  return as<Map>() ? "a map" : "the batch";
}

} // namespace ftc::recipe
