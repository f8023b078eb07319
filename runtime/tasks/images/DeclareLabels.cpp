//===- DeclareLabels.cpp - Reading data.labels ----------------------------===//

#include "runtime/tasks/images/Labels.h"

using namespace ftc;

Labels::Labels(const Settings &settings, size_t count)
    : count(count), threshold(settings.findNumber("data.mask_threshold")) {
  std::string rule = settings.getString("data.unknown_labels");
  unknown = rule == "ignore"    ? Unknown::Ignore
            : rule == "nearest" ? Unknown::Nearest
                                : Unknown::Stop;
  if (threshold && count != 2)
    settings.reject(
        "data.mask_threshold",
        fmt::format("data.mask_threshold makes two classes, but the "
                    "model has {}",
                    count));
  if (unknown != Unknown::Stop &&
      (threshold || !settings.hasValue("data.labels")))
    settings.reject("data.unknown_labels",
                    "data.unknown_labels needs data.labels, and no "
                    "data.mask_threshold");
  if (settings.hasValue("data.labels"))
    declare(settings);
  else if (threshold)
    useValues({0, 255});
}

static MaskValue parseMaskValue(const Settings &settings,
                                const std::string &name, const Constant &item) {
  if (std::optional<Color> color = parseColor(item.text().value_or("")))
    return toMaskValue(*color);
  if (!(item.integer() >= 0 && item.integer() <= 65535))
    settings.reject(
        "data.labels",
        fmt::format("data.labels.{} must be a number from 0 to 65535, a "
                    "colour such as \"#6EC1E4\", or a list of those, "
                    "not {}",
                    name, item.str()));
  return MaskValue(*item.integer());
}

void Labels::declare(const Settings &settings) {
  auto reject = [&](const std::string &problem) {
    settings.reject("data.labels", "data.labels " + problem);
  };
  Constant map = settings.get("data.labels");
  std::map<MaskValue, std::string> owners;
  for (const auto &[name, given] : *map.as<Constant::Map>()) {
    Class label{name};
    const auto *list = given.as<Constant::List>();
    for (const Constant &item : list ? *list : Constant::List{given}) {
      MaskValue value = parseMaskValue(settings, name, item);
      if (auto [owner, isNew] = owners.emplace(value, name); !isNew)
        reject(fmt::format("gives {} to both '{}' and '{}'", item.str(),
                           owner->second, name));
      namesColors |= item.text().has_value();
      label.values.push_back(value);
      classOf[value] = Sample::ignored;
    }
    if (name != "ignore" && label.values.empty())
      reject(fmt::format("gives no value to '{}'", name));
    if (name != "ignore")
      classes.push_back(std::move(label));
  }
  if (count == 2 && classes.size() == 1 && !owners.contains(0) &&
      classes[0].name != "background")
    classes.push_back({"background", {0}});
  // With `ignore` alone, the masks still decide the classes.
  if (classes.empty() && !threshold && unknown == Unknown::Stop)
    return;
  if (classes.size() != count)
    reject(fmt::format(
        "names {} besides 'ignore', but the model has {}; change "
        "one of them, or model.classes, where 1 stands for a "
        "background and a foreground",
        classes.size() == 1 ? "1 class"
                            : fmt::format("{} classes", classes.size()),
        count));
  namesClasses = true;
  putInOrder();
  indexClasses();
}

void Labels::putInOrder() {
  auto getValue = [](const Class &label) { return label.values.front(); };
  auto background = std::ranges::find(classes, "background", &Class::name);
  bool areIndices =
      size_t(getValue(*std::ranges::max_element(classes, {}, getValue))) <
      count;
  // A sigmoid's foreground is never the class that is named the background.
  if (areIndices && (count > 2 || background == classes.end()))
    return void(std::ranges::sort(classes, {}, getValue));
  if (count == 2 &&
      (background == classes.end() ? getValue(classes[1]) == 0
                                   : background != classes.begin()))
    std::swap(classes[0], classes[1]);
}
