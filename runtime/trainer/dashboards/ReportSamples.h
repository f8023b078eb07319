//===- ReportSamples.h - An evaluation's answers or masks -----------------===//

#ifndef FTC_RUNTIME_TRAINER_DASHBOARDS_REPORTSAMPLES_H
#define FTC_RUNTIME_TRAINER_DASHBOARDS_REPORTSAMPLES_H

#include "runtime/trainer/dashboards/Dashboard.h"

namespace ftc {

/// A section of the report, of bounded size, from what the evaluation at `step`
/// wrote. Empty if it wrote nothing.
std::string showEvaluationSamples(const RunFacts &facts, int64_t step);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_DASHBOARDS_REPORTSAMPLES_H
