//===- DefaultRate.cpp - The learning rate that suits a job ---------------===//

#include "support/settings/DefaultRate.h"

using namespace ftc;

void ftc::chooseDefaultRate(Settings &settings, bool hasGivenWeights) {
  bool isPretrained =
      hasGivenWeights || (settings.hasValue("model.from") &&
                          settings.getString("model.init") != "random");
  const DataKind &kind = settings.getDataKind();
  // A rate that suits random weights makes a pretrained model forget.
  std::string_view gentle = hasAdapter(settings) ? kind.adapterRate : kind.rate;
  settings.setDefault("optimizer.lr",
                      std::string(isPretrained ? gentle : "1e-3"));
}
