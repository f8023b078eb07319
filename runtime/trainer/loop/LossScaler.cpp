//===- LossScaler.cpp - Keeping f16 gradients within range ----------------===//

#include "runtime/trainer/loop/LossScaler.h"

#include "support/Console.h"

using namespace ftc;

static void noteIfSet(const Settings &settings, std::string_view key,
                      std::string_view reason) {
  if (settings.isSetByUser(key))
    say("note: {} has no effect, since {}", key, reason);
}

LossScaler::LossScaler(const Settings &settings)
    : active(settings.getString("train.precision") == "f16"),
      isFixed(!active || settings.hasValue("train.loss_scale")) {
  if (!isFixed) {
    initial = settings.getNumber("train.loss_scale_initial");
    least = settings.getNumber("train.loss_scale_min");
    most = largestPowerOfTwo;
    window = settings.getInteger("train.loss_scale_window");
    if (initial < least)
      settings.reject(settings.isSetByUser("train.loss_scale_initial")
                          ? "train.loss_scale_initial"
                          : "train.loss_scale_min",
                      fmt::format("train.loss_scale_initial is {}, which is "
                                  "below train.loss_scale_min, {}",
                                  initial, least));
    return;
  }

  std::string_view reason =
      active ? "train.loss_scale is fixed" : "train.precision is not f16";
  if (active)
    initial = least = most = settings.getNumber("train.loss_scale");
  else
    noteIfSet(settings, "train.loss_scale", reason);
  for (const char *key : {"train.loss_scale_initial", "train.loss_scale_min",
                          "train.loss_scale_window"})
    noteIfSet(settings, key, reason);
}

void LossScaler::start(Progress &progress) const {
  if (!active) {
    progress.lossScale = 0;
    progress.lossScaleStreak = 0;
    return;
  }
  progress.lossScale = progress.lossScale == 0
                           ? initial
                           : std::clamp(progress.lossScale, least, most);
}

void LossScaler::countGoodStep(Progress &progress) const {
  if (isFixed || ++progress.lossScaleStreak < window)
    return;
  progress.lossScale = std::min(2 * progress.lossScale, most);
  progress.lossScaleStreak = 0;
}

bool LossScaler::lower(Progress &progress) const {
  progress.lossScaleStreak = 0;
  if (progress.lossScale <= least)
    return false;
  progress.lossScale /= 2;
  return true;
}

std::string LossScaler::explainLimit() const {
  return fmt::format("f16 gradients overflow {} loss scale of {}; lower {}, or "
                     "set train.precision = bf16",
                     isFixed ? "at the fixed" : "even at the lowest", least,
                     isFixed ? "train.loss_scale" : "train.loss_scale_min");
}
