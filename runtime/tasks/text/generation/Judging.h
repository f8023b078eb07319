//===- Judging.h - Finding final answers, and comparing them --------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_GENERATION_JUDGING_H
#define FTC_RUNTIME_TASKS_TEXT_GENERATION_JUDGING_H

#include "support/Regex.h"

namespace ftc {

/// Whether two answers are the same number, or else the same text.
bool isSameAnswer(std::string_view given, std::string_view expected);

/// Whether all of it is one number, with nothing but a sign, a currency or a
/// percent sign.
bool isPlainNumber(std::string_view text);

struct Judgement {
  std::optional<std::string_view> given, expected;
  /// `correct`, `wrong`, `unparsed`, `cut` or `unscored`.
  std::string_view verdict;
};

/// The answer in a response of the data: the last that `pattern` finds.
std::optional<std::string_view> findExpected(const Regex &pattern,
                                             std::string_view response);

/// `hasEnded` is false if `generated` ran out of room.
Judgement judge(const Regex &pattern, std::string_view generated, bool hasEnded,
                std::string_view response);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_GENERATION_JUDGING_H
