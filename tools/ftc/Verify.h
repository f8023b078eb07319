//===- Verify.h - Holds a trainer to the plain mathematics ----------------===//

#ifndef FTC_TOOLS_FTC_VERIFY_H
#define FTC_TOOLS_FTC_VERIFY_H

#include "tools/ftc/CompileOptions.h"

namespace ftc {

/// Prints a table of checks, and gives the exit status.
int verifyCommand(const CompileOptions &options);

} // namespace ftc

#endif // FTC_TOOLS_FTC_VERIFY_H
