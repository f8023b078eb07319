//===- Import.h - A DeepSpeed JSON, as settings ---------------------------===//

#ifndef FTC_FRONTENDS_DEEPSPEED_IMPORT_H
#define FTC_FRONTENDS_DEEPSPEED_IMPORT_H

#include "support/settings/Settings.h"

namespace ftc::deepspeed {

/// Applies the file that `sharding.deepspeed` names, if any, and refuses one
/// that contradicts the recipe. Returns notes on the keys that have no effect.
std::vector<std::string> importConfig(Settings &settings);

} // namespace ftc::deepspeed

#endif // FTC_FRONTENDS_DEEPSPEED_IMPORT_H
