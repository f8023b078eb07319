//===- Augmentation.cpp - The random changes of data.augment --------------===//

#include "runtime/tasks/images/Augmentation.h"

#include "support/Hash.h"
#include "support/Suggest.h"

#include <cmath>
#include <numeric>

using namespace ftc;

namespace {
struct Change {
  std::string_view name;
  double Augmentation::*amount;
  /// `usual` is what `true`, or the name alone, stands for.
  double usual, least, most;
};
} // namespace

/// A name that stands twice makes both changes.
constexpr Change changes[] = {
    {"hflip", &Augmentation::hflip, 0.5, 0, 1},
    {"vflip", &Augmentation::vflip, 0.5, 0, 1},
    {"flip", &Augmentation::hflip, 0.5, 0, 1},
    {"flip", &Augmentation::vflip, 0.5, 0, 1},
    {"rot90", &Augmentation::rot90, 1, 0, 1},
    {"rotate", &Augmentation::rotate, 15, 0, 180},
    {"crop", &Augmentation::crop, 0.7, 0.01, 1},
    {"brightness", &Augmentation::brightness, 0.2, 0, 1},
    {"contrast", &Augmentation::contrast, 0.2, 0, 1},
    {"gamma", &Augmentation::gamma, 0.2, 0, 0.9},
    {"intensity", &Augmentation::brightness, 0.2, 0, 1},
    {"intensity", &Augmentation::contrast, 0.2, 0, 1}};

/// The key's value as a map, whichever way it was written.
static Constant::Map listChanges(const Settings &settings) {
  Constant value = settings.get("data.augment");
  if (const auto *map = value.as<Constant::Map>())
    return *map;
  const auto *list = value.as<Constant::List>();
  Constant::Map map;
  for (const Constant &item : list ? *list : Constant::List{value})
    map.push_back({item.text().value_or(item.str()), {true}});
  return map;
}

static void setChange(Augmentation &augmentation, const Settings &settings,
                      const NamedConstant &entry) {
  std::vector<std::string> names;
  for (const Change &change : changes) {
    if (!std::ranges::count(names, change.name))
      names.emplace_back(change.name);
    if (change.name != entry.name)
      continue;
    std::optional<double> amount = entry.value.number();
    if (const auto *flag = entry.value.as<bool>())
      amount = *flag ? change.usual : Augmentation().*change.amount;
    if (!(amount >= change.least && amount <= change.most))
      settings.reject("data.augment",
                      fmt::format("data.augment.{} must be true, false or a "
                                  "number from {} to {}, not {}",
                                  entry.name, change.least, change.most,
                                  entry.value.str()));
    augmentation.*change.amount = *amount;
  }
  if (!std::ranges::count(names, entry.name))
    settings.reject("data.augment",
                    fmt::format("data.augment has no '{}', only {}{}",
                                entry.name, quotedList(names),
                                didYouMean(entry.name, names)));
}

Augmentation Augmentation::parse(const Settings &settings) {
  Augmentation augmentation;
  if (!settings.hasValue("data.augment"))
    return augmentation;
  for (const NamedConstant &entry : listChanges(settings))
    setChange(augmentation, settings, entry);
  std::vector<int64_t> size = settings.getIntegers("data.size");
  if (augmentation.rot90 > 0 && size[0] != size[1])
    settings.reject("data.augment", "rot90 needs a square data.size");
  return augmentation;
}

/// From 0 up to 1. Each purpose has its own, so no change disturbs another.
static double drawUniform(uint64_t seed, std::string_view purpose) {
  return double(mix({seed, hashToInteger(purpose)}) >> 11) * 0x1p-53;
}

Window Augmentation::chooseCrop(uint64_t seed) const {
  double side = crop + (1 - crop) * drawUniform(seed, "crop");
  return {(1 - side) * drawUniform(seed, "top"),
          (1 - side) * drawUniform(seed, "left"), side, side};
}

static double drawWithin(double most, uint64_t seed, std::string_view purpose) {
  return most * (2 * drawUniform(seed, purpose) - 1);
}

void Augmentation::changeIntensity(Grid<float> &image, uint64_t seed) const {
  if (brightness == 0 && contrast == 0 && gamma == 0)
    return;
  std::vector<float> &values = image.values;
  double mean = std::accumulate(values.begin(), values.end(), 0.0) /
                double(values.size());
  double gain = 1 + drawWithin(brightness, seed, "brightness");
  double spread = 1 + drawWithin(contrast, seed, "contrast");
  auto power = float(1 + drawWithin(gamma, seed, "gamma"));
  for (float &value : values) {
    value =
        float(std::clamp(gain * (mean + spread * (value - mean)), 0.0, 1.0));
    value = gamma > 0 ? std::pow(value, power) : value;
  }
}

void Augmentation::turn(Sample &sample, uint64_t seed) const {
  auto happens = [&](double probability, std::string_view purpose) {
    return drawUniform(seed, purpose) < probability;
  };
  if (rotate > 0)
    sample = rotateSample(sample, drawWithin(rotate, seed, "rotate"));

  int quarters =
      happens(rot90, "rot90") ? int(4 * drawUniform(seed, "quarters")) : 0;
  Turn flips{quarters % 2 == 1,
             (quarters == 1 || quarters == 2) != happens(vflip, "vflip"),
             (quarters >= 2) != happens(hflip, "hflip")};
  flips.apply(sample.image);
  flips.apply(sample.labels);
}
