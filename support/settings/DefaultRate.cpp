//===- DefaultRate.cpp - The learning rate that suits a job ---------------===//

#include "support/settings/DefaultRate.h"

#include "support/settings/Kinds.h"

using namespace ftc;

/// A rate that suits random weights makes a pretrained model forget.
static const char *getFineTuningRate(const Settings &settings) {
  if (settings.getString("data.kind") == "images")
    return "1e-4";
  if (hasPairs(settings))
    return hasAdapter(settings) ? "5e-5" : "5e-6";
  return hasAdapter(settings) ? "2e-4" : "2e-5";
}

void ftc::chooseDefaultRate(Settings &settings, bool hasGivenWeights) {
  bool isPretrained =
      hasGivenWeights || (settings.hasValue("model.from") &&
                          settings.getString("model.init") != "random");
  settings.setDefault("optimizer.lr",
                      isPretrained ? getFineTuningRate(settings) : "1e-3");
}
