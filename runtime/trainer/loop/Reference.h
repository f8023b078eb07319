//===- Reference.h - The model that a loss compares with ------------------===//

#ifndef FTC_RUNTIME_TRAINER_LOOP_REFERENCE_H
#define FTC_RUNTIME_TRAINER_LOOP_REFERENCE_H

#include "runtime/trainer/loop/BatchSampler.h"
#include "runtime/trainer/session/Session.h"

namespace ftc {

/// If the loss has a reference model, has it score `examples` and the
/// evaluation set. That may overwrite the parameters. `origin` is that of the
/// run's `Progress`. Returns the seconds that it took, or 0 if the cache had it
/// all.
double consultReference(const Session &session, const Json &origin,
                        std::span<const size_t> examples);

/// Whether `--init-from` only tells `eval` where the run's reference has gone.
bool namesMovedReference(const Session &session);

/// The training examples that a run visits, before and after `progress`, in
/// rising order.
std::vector<size_t> listVisitedExamples(const BatchSampler &sampler,
                                        Progress progress, size_t examples);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_LOOP_REFERENCE_H
