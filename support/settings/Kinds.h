//===- Kinds.h - What a recipe's kinds imply ------------------------------===//

#ifndef FTC_SUPPORT_SETTINGS_KINDS_H
#define FTC_SUPPORT_SETTINGS_KINDS_H

#include "support/settings/Settings.h"

namespace ftc {

inline bool hasAdapter(const Settings &settings) {
  return settings.getString("adapter.kind") != "none";
}

inline bool hasPairs(const Settings &settings) {
  return settings.getString("data.kind") == "preference";
}

} // namespace ftc

#endif // FTC_SUPPORT_SETTINGS_KINDS_H
