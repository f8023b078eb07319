//===- Suggest.h - Guessing what a mistyped name meant --------------------===//

#ifndef FTC_SUPPORT_SUGGEST_H
#define FTC_SUPPORT_SUGGEST_H

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ftc {

/// The candidate closest to `name`, if one is close enough to be a slip.
std::optional<std::string>
nearestName(std::string_view name, const std::vector<std::string> &candidates);

/// `; did you mean 'x'?`, to end a message with, or nothing.
std::string didYouMean(std::string_view name,
                       const std::vector<std::string> &candidates);

/// `'a', 'b', 'c'`
std::string quotedList(const std::vector<std::string> &names);

} // namespace ftc

#endif // FTC_SUPPORT_SUGGEST_H
