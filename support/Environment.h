//===- Environment.h - Reading environment variables ----------------------===//

#ifndef FTC_SUPPORT_ENVIRONMENT_H
#define FTC_SUPPORT_ENVIRONMENT_H

#include "support/Text.h"

#include <cstdlib>
#include <initializer_list>
#include <optional>
#include <string>

namespace ftc {

/// The value of the first of these variables that is set and not empty.
inline std::optional<std::string>
findVariable(std::initializer_list<const char *> names) {
  for (const char *name : names)
    if (const char *value = std::getenv(name); value && *value)
      return value;
  return std::nullopt;
}

/// Whether one of ftc's own switches is set to 1.
inline bool isSwitchedOn(const char *name) {
  return findVariable({name}) == "1";
}

/// Whether the first of the variables that is set says yes, in one of the ways
/// that Python's libraries take.
inline bool isSwitchedOn(std::initializer_list<const char *> names) {
  std::string value = lowerAscii(findVariable(names).value_or(""));
  return value == "1" || value == "on" || value == "yes" || value == "true";
}

} // namespace ftc

#endif // FTC_SUPPORT_ENVIRONMENT_H
