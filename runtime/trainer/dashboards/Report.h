//===- Report.h - The file report.html ------------------------------------===//

#ifndef FTC_RUNTIME_TRAINER_DASHBOARDS_REPORT_H
#define FTC_RUNTIME_TRAINER_DASHBOARDS_REPORT_H

#include "runtime/trainer/dashboards/Dashboard.h"

namespace ftc {

/// One page with no script, which loads nothing else.
std::unique_ptr<Dashboard> createReport(const RunFacts &facts);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_DASHBOARDS_REPORT_H
