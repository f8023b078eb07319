//===- DataVersion.h - Which rules turn rows into tokens ------------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_DATAVERSION_H
#define FTC_RUNTIME_TASKS_TEXT_DATAVERSION_H

#include "support/settings/Settings.h"

namespace ftc {

/// Whether rows are read, checked and split as release 0.1.0 did. A run that
/// began with that release must go on with the same tokens.
inline bool usesFirstDataVersion(const Settings &settings) {
  return settings.findInteger("data.version") == 1;
}

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_DATAVERSION_H
