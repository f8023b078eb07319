//===- HubName.h - How a name on the hub is spelled -----------------------===//

#ifndef FTC_SUPPORT_HUBNAME_H
#define FTC_SUPPORT_HUBNAME_H

#include <string>

namespace ftc {

/// Whether `path`, put after a folder, names something inside it.
bool staysInsideFolder(std::string_view path);

/// `owner/model@revision` in its two parts.
std::pair<std::string, std::string> splitRevision(std::string_view name);

/// Whether it has the form `owner/model`, with or without `@revision`.
bool isHubId(std::string_view name);

} // namespace ftc

#endif // FTC_SUPPORT_HUBNAME_H
