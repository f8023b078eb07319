//===- Migration.h - What earlier releases stored -------------------------===//

#ifndef FTC_RUNTIME_TRAINER_CHECKPOINT_MIGRATION_H
#define FTC_RUNTIME_TRAINER_CHECKPOINT_MIGRATION_H

#include "support/Json.h"

namespace ftc {

/// The `record_version` of run.json and of a manifest. Release a9cc758 wrote
/// none, which counts as 1.
constexpr int recordVersion = 2;

/// Turns run.json or a manifest into what this release would have stored for
/// the same run. Nothing else knows of earlier releases.
///
/// Where a default has changed, the record gains the former one under
/// `kept_defaults`, from the key to its value in a recipe's syntax.
Json migrateRecord(Json record);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_CHECKPOINT_MIGRATION_H
