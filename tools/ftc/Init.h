//===- Init.h - Starter recipes -------------------------------------------===//

#ifndef FTC_TOOLS_FTC_INIT_H
#define FTC_TOOLS_FTC_INIT_H

#include <filesystem>
#include <string>

namespace ftc {

/// Copies the starter of that kind to `output`, or else to `KIND.ftc`. Refuses
/// a file that exists.
void initCommand(const std::string &kind, std::filesystem::path output);

} // namespace ftc

#endif // FTC_TOOLS_FTC_INIT_H
