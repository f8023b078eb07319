//===- DefaultRate.h - The learning rate that suits a job -----------------===//

#ifndef FTC_SUPPORT_SETTINGS_DEFAULTRATE_H
#define FTC_SUPPORT_SETTINGS_DEFAULTRATE_H

#include "support/settings/Settings.h"

namespace ftc {

/// Sets the default of `optimizer.lr` for the library's AdamW.
/// `hasGivenWeights` is for a run that starts from `--init-from`.
void chooseDefaultRate(Settings &settings, bool hasGivenWeights = false);

} // namespace ftc

#endif // FTC_SUPPORT_SETTINGS_DEFAULTRATE_H
