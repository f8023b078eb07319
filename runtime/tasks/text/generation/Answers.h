//===- Answers.h - Generated answers as a part of evaluation --------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_GENERATION_ANSWERS_H
#define FTC_RUNTIME_TASKS_TEXT_GENERATION_ANSWERS_H

#include "runtime/tasks/text/generation/Generator.h"
#include "support/Regex.h"

namespace ftc {

/// Has the model answer the evaluation set's prompts: all of them under
/// `eval.answer`, and otherwise the first `eval.samples`.
class AnswerCheck {
public:
  static bool isWanted(const Settings &settings) {
    return settings.hasValue("eval.answer") ||
           settings.getInteger("eval.samples") > 0;
  }

  /// Refuses a pattern that finds no answer in the set's own responses.
  AnswerCheck(const Settings &settings, const Json &recipe,
              const TrainingData &data);

  /// Refuses a prompt that the trainer has no room to answer.
  void checkPrompts(const Plan &plan) const;

  static std::vector<std::string> getScoreNames(const Settings &settings);

  /// The scores. There are none if `shouldStop` says so.
  Json run(Device &device, const std::function<bool()> &shouldStop);

  /// Writes the prompts, answers and verdicts of the last run.
  void saveCsv(const std::filesystem::path &path) const;

private:
  const Dataset &set;
  Generator generator;
  Tokenizer tokenizer;
  std::optional<Regex> pattern;
  size_t samples;
  std::vector<TokenIds> prompts;
  std::vector<std::string> responses;
  std::string accuracyName, table;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_GENERATION_ANSWERS_H
