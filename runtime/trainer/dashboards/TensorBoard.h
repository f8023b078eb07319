//===- TensorBoard.h - Event files ----------------------------------------===//

#ifndef FTC_RUNTIME_TRAINER_DASHBOARDS_TENSORBOARD_H
#define FTC_RUNTIME_TRAINER_DASHBOARDS_TENSORBOARD_H

#include "runtime/trainer/dashboards/Dashboard.h"

namespace ftc {

/// Writes the whole run, from step 0, as one event file in `tensorboard/`. It
/// replaces that of an earlier process, which may hold abandoned steps.
std::unique_ptr<Dashboard> createTensorBoard(const RunFacts &facts);

/// Empties them, and leaves those that other programs wrote.
void emptyEventFiles(const std::filesystem::path &runFolder);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_DASHBOARDS_TENSORBOARD_H
