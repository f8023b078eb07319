//===- Encoding.h - A plan as the text that a trainer holds ---------------===//

#ifndef FTC_RUNTIME_CORE_PLAN_ENCODING_H
#define FTC_RUNTIME_CORE_PLAN_ENCODING_H

#include "runtime/core/plan/Plan.h"
#include "runtime/core/plan/PlanOrigins.h"

namespace ftc {

std::string encode(const Plan &plan);
std::string encode(const PlanOrigins &origins);

/// With several ranks, this adds the functions of Variants.h.
Plan decodePlan(std::string_view text);
PlanOrigins decodeOrigins(std::string_view text);

/// The member of one of the plan's enumerations that the IR calls `word`.
template <typename Enum>
Enum parseWord(std::string_view word);

} // namespace ftc

#endif // FTC_RUNTIME_CORE_PLAN_ENCODING_H
