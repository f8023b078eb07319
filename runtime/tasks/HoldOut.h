//===- HoldOut.h - Choosing examples to evaluate on -----------------------===//

#ifndef FTC_RUNTIME_TASKS_HOLDOUT_H
#define FTC_RUNTIME_TASKS_HOLDOUT_H

#include <cstdint>
#include <functional>
#include <vector>

namespace ftc {

/// Given each example's group, marks whole groups with about `fraction` of the
/// examples. With two groups or more, some are marked and some are not. No seed
/// is involved, so runs with different seeds evaluate on the same examples.
std::vector<bool> chooseHeldOut(size_t examples,
                                const std::function<uint64_t(size_t)> &groupOf,
                                double fraction);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_HOLDOUT_H
