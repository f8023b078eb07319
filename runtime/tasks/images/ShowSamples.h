//===- ShowSamples.h - The output of `TRAINER data` -----------------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_SHOWSAMPLES_H
#define FTC_RUNTIME_TASKS_IMAGES_SHOWSAMPLES_H

#include "runtime/tasks/images/SampleQueue.h"

namespace ftc {

/// A line on each training pair, to standard output.
void printPairs(const ImageData &data, bool asJson);

/// Writes each as the first epoch trains on it: a picture, and its tensors.
void writeSamples(const ImageData &data, const SampleQueue &queue,
                  const Settings &settings,
                  const std::filesystem::path &folder);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_SHOWSAMPLES_H
