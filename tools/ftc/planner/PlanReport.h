//===- PlanReport.h - What ftc plan prints --------------------------------===//

#ifndef FTC_TOOLS_FTC_PLANNER_PLANREPORT_H
#define FTC_TOOLS_FTC_PLANNER_PLANREPORT_H

#include "tools/ftc/planner/MemorySearch.h"

namespace ftc {

/// The document of `ftc plan --json`, which docs/formats.md defines.
Json reportPlan(const ImportedRecipe &recipe, const MemoryPlan &plan,
                int64_t budget);

/// The same for a person.
std::string formatPlanReport(const Json &report);

} // namespace ftc

#endif // FTC_TOOLS_FTC_PLANNER_PLANREPORT_H
