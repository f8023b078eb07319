//===- ImageType.h - The task type of images and masks --------------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_IMAGETYPE_H
#define FTC_RUNTIME_TASKS_IMAGES_IMAGETYPE_H

#include "runtime/trainer/session/TaskType.h"

namespace ftc {

std::unique_ptr<TaskType> createImageType();

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_IMAGETYPE_H
