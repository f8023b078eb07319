//===- UnusedParts.h - What may stay out of the tokens --------------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_UNUSEDPARTS_H
#define FTC_RUNTIME_TASKS_TEXT_UNUSEDPARTS_H

#include "formats/tables/Rows.h"

#include <span>

namespace ftc {

class Settings;

/// Whether each text in `value`, a string or messages, is in one of `messages`.
bool isRepeated(const Json &value, std::span<const Json> messages);

/// Decides about a column or a message's field that neither reaches the tokens
/// nor steers training. One that may be part of the example makes a bad row,
/// unless `data.allow_unused` names it.
class UnusedParts {
public:
  explicit UnusedParts(const Settings &settings);

  bool allows(const std::string &name) const {
    return allowsAll || allowed.contains(name);
  }

  /// Refuses `row`, because of the part `name`. `cure` says how to use it.
  [[noreturn]] static void reject(const Row &row, std::string_view name,
                                  std::string_view problem,
                                  std::string_view cure);

  /// Refuses a filled column that nothing has read, unless `messages` repeat
  /// it. Sets often hold a part of the example twice.
  void requireRepeated(const Row &row, const std::string &column,
                       std::span<const Json> messages) const;

  /// Checks a row that was encoded, and gives the columns that were not read.
  std::vector<std::string> checkColumns(const Row &row) const;

private:
  std::string findCure(const Row &row, const std::string &column) const;

  std::set<std::string> allowed;
  bool allowsAll;
  /// The columns that are part of a conversation.
  std::set<std::string> conversationColumns;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_UNUSEDPARTS_H
