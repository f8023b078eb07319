//===- Bundle.h - A folder that trains on another machine -----------------===//

#ifndef FTC_TOOLS_FTC_BUNDLE_BUNDLE_H
#define FTC_TOOLS_FTC_BUNDLE_BUNDLE_H

#include "tools/ftc/CompileOptions.h"

namespace ftc {

/// Writes a trainer, its libraries and its inputs to a new or empty folder.
void bundleCommand(CompileOptions options, const std::filesystem::path &output);

} // namespace ftc

#endif // FTC_TOOLS_FTC_BUNDLE_BUNDLE_H
