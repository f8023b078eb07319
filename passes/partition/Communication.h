//===- Communication.h - What a function sends to other ranks -------------===//

#ifndef FTC_PASSES_PARTITION_COMMUNICATION_H
#define FTC_PASSES_PARTITION_COMMUNICATION_H

#include "dialects/exec/ExecOps.h"

namespace ftc {

/// Gives the program for a flat function these attributes, in bytes a rank:
///
/// - `communicated`: sent at each run;
/// - `communicated_last`: sent besides in the last micro-batch of a step;
/// - `communication_bytes`: the most that wholes of shards take at once.
void recordCommunication(mlir::Block &body, exec::ProgramOp program);

} // namespace ftc

#endif // FTC_PASSES_PARTITION_COMMUNICATION_H
