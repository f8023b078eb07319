//===- Agreement.h - Checks that ranks run the same job -------------------===//

#ifndef FTC_RUNTIME_TRAINER_SESSION_AGREEMENT_H
#define FTC_RUNTIME_TRAINER_SESSION_AGREEMENT_H

#include "support/settings/Settings.h"

namespace ftc {

/// Each refuses to go on unless every rank has the same as the first.
void requireSameTrainer(std::string_view plan);
/// `choices` is an object, from the names of flags to their values.
void requireSameCommand(const Json &choices);
void requireSameSettings(const Settings &settings);
/// `inputs` are those of an `Identity`.
void requireSameInputs(const Json &inputs);
/// These are too large for every rank to read whole, so their sizes and samples
/// of their bytes are compared.
void requireSameWeights(std::span<const std::filesystem::path> files);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SESSION_AGREEMENT_H
