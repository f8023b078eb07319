//===- Predict.h - The command that writes masks --------------------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_PREDICT_H
#define FTC_RUNTIME_TASKS_IMAGES_PREDICT_H

#include "runtime/trainer/session/Session.h"

namespace ftc {

/// Needs weights, and none of the recipe's data. Returns the exit status.
int predictMasks(const Session &session);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_PREDICT_H
