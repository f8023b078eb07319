//===- Libraries.h - The shared libraries of a bundle ---------------------===//

#ifndef FTC_TOOLS_FTC_BUNDLE_LIBRARIES_H
#define FTC_TOOLS_FTC_BUNDLE_LIBRARIES_H

#include <filesystem>
#include <string>
#include <vector>

namespace ftc {

/// Copies to `folder` what `program` needs, the libraries `named`, and all that
/// these need in turn. Those that came not with ftc are the system's, and stay.
void copyLibraries(const std::filesystem::path &program,
                   std::vector<std::string> named,
                   const std::filesystem::path &folder);

} // namespace ftc

#endif // FTC_TOOLS_FTC_BUNDLE_LIBRARIES_H
