//===- TokenRows.h - Rows of a frozen table that are trained --------------===//

#ifndef FTC_RUNTIME_TRAINER_CHECKPOINT_TOKENROWS_H
#define FTC_RUNTIME_TRAINER_CHECKPOINT_TOKENROWS_H

#include "runtime/core/device/Device.h"

namespace ftc {

/// The tokens whose rows in this layer's table are trained, by their slots.
std::vector<int64_t> listTrainedTokens(const VariableSource &source,
                                       const std::string &layer);

/// The variables that hold a layer's rows and their tokens, or null.
const Variable *findTokenRows(const Plan &plan, const std::string &layer);
const Variable *findTokenSlots(const Plan &plan, const std::string &layer);

/// The layer whose rows a variable or its optimizer state belongs to, if any.
std::optional<std::string> findTokenLayer(const std::string &variable);

/// Those of the sorted `tokens` that pretraining left out: their rows in
/// `table` are close to zero, or to another token's.
std::vector<int64_t> findUntrainedTokens(const Device &device,
                                         const Variable &table,
                                         std::span<const int32_t> tokens);

/// Gives the next free slot to a token. Its row starts as the table's.
void addTrainedToken(Device &device, const std::string &layer, int64_t token);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_CHECKPOINT_TOKENROWS_H
