//===- Roofline.h - The least time that a step could take -----------------===//

#ifndef FTC_TOOLS_FTC_PLANNER_ROOFLINE_H
#define FTC_TOOLS_FTC_PLANNER_ROOFLINE_H

#include "tools/ftc/planner/StepWork.h"

namespace ftc {

/// The seconds of a step on each of a few GPUs, by name, at their peak rates.
Json estimateRoofline(const StepWork &work, bool is16Bit);

} // namespace ftc

#endif // FTC_TOOLS_FTC_PLANNER_ROOFLINE_H
