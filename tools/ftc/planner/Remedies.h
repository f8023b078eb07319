//===- Remedies.h - What to change when nothing fits ----------------------===//

#ifndef FTC_TOOLS_FTC_PLANNER_REMEDIES_H
#define FTC_TOOLS_FTC_PLANNER_REMEDIES_H

#include "tools/ftc/planner/MemorySearch.h"

namespace ftc {

/// The least memory that a recipe needs after one more `--set`.
using LeastBytesAfter = llvm::function_ref<int64_t(const std::string &)>;

/// The smallest budget that would do, and the settings that would save the
/// most. Each is compiled, so that its figure is a plan's and no guess.
std::string explainShortage(const ImportedRecipe &recipe,
                            const MemoryPlan &smallest, int64_t budget,
                            LeastBytesAfter findLeastBytes);

} // namespace ftc

#endif // FTC_TOOLS_FTC_PLANNER_REMEDIES_H
