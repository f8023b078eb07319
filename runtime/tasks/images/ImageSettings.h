//===- ImageSettings.h - Mistakes that show before any image is read ------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_IMAGESETTINGS_H
#define FTC_RUNTIME_TASKS_IMAGES_IMAGESETTINGS_H

#include "support/settings/Settings.h"

namespace ftc {

/// Refuses a key on images that no data could make right, and gives the names
/// of an evaluation's scores. `shape` is the recipe document's `images`.
std::vector<std::string> checkImageSettings(const Settings &settings,
                                            const Json &shape);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_IMAGESETTINGS_H
