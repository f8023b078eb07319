//===- Link.h - Links a generated object with the runtime -----------------===//

#ifndef FTC_TOOLS_FTC_LINK_H
#define FTC_TOOLS_FTC_LINK_H

#include <filesystem>
#include <string_view>
#include <vector>

namespace ftc {

/// Replaces `trainer` in one step, so a running one is left alone.
void linkTrainer(std::string_view object, std::string_view target,
                 const std::filesystem::path &trainer,
                 const std::vector<std::filesystem::path> &libraryFolders);

} // namespace ftc

#endif // FTC_TOOLS_FTC_LINK_H
