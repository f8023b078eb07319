//===- Agreement.h - Checks that ranks run the same job -------------------===//

#ifndef FTC_RUNTIME_DISTRIBUTED_AGREEMENT_H
#define FTC_RUNTIME_DISTRIBUTED_AGREEMENT_H

#include "support/settings/Settings.h"

namespace ftc {

/// Each refuses to go on unless every rank has the same as the first.
void requireSameSettings(const Settings &settings, const std::string &planHash);
/// `inputs` are those of an `Identity`.
void requireSameInputs(const Json &inputs);

} // namespace ftc

#endif // FTC_RUNTIME_DISTRIBUTED_AGREEMENT_H
