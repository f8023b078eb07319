//===- ForeignNames.h - What other trainers call things -------------------===//

#ifndef FTC_SUPPORT_SETTINGS_FOREIGNNAMES_H
#define FTC_SUPPORT_SETTINGS_FOREIGNNAMES_H

#include <optional>
#include <string_view>

namespace ftc {

/// How a recipe says what transformers, TRL, PEFT or PyTorch say with `name`,
/// which is a key without its section.
std::optional<std::string_view> translateForeignKey(std::string_view name);

/// The same for the name of a section.
std::optional<std::string_view> translateForeignSection(std::string_view name);

} // namespace ftc

#endif // FTC_SUPPORT_SETTINGS_FOREIGNNAMES_H
