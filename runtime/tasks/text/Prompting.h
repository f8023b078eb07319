//===- Prompting.h - How a model was prompted in training -----------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_PROMPTING_H
#define FTC_RUNTIME_TASKS_TEXT_PROMPTING_H

#include "formats/tokenizer/Tokenizer.h"
#include "support/Json.h"

namespace ftc {

/// It is kept with a run and its exports, for `generate` and for the next stage
/// of training. A model that was trained on plain prompts still exports its
/// base's chat template, so that alone doesn't tell.
struct Prompting {
  static constexpr const char *fileName = "prompting.json";
  /// Its name in a `Task::getRecord`.
  static constexpr const char *recordField = "prompting";

  static Prompting fromJson(Json json);
  Json toJson() const;

  /// Puts the file among an export's if it is needed, and else takes it out.
  void addTo(std::map<std::string, std::string> &files) const;

  bool usesTemplate = true;
  /// The system prompt of most training rows, or empty.
  std::string system;
};

bool isPromptedPlainly(const Tokenizer &tokenizer);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_PROMPTING_H
