//===- TextFormat.h - How text enters and leaves a model ------------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_TEXTFORMAT_H
#define FTC_RUNTIME_TASKS_TEXT_TEXTFORMAT_H

#include "runtime/tasks/text/LoadData.h"
#include "runtime/tasks/text/Prompting.h"
#include "runtime/trainer/session/Task.h"

namespace ftc {

class TextFormat final : public TaskFormat {
public:
  /// Without a `prompting`, the recipe's settings decide it.
  TextFormat(const Settings &settings, const Json &recipe, Tokenization given,
             const std::optional<Prompting> &prompting);

  Json identifyInputs() const override;
  std::map<std::string, std::string> getExportedFiles() const override;
  void generate(Device &device, const PromptOptions &options) const override;

private:
  const Settings &settings;
  const Json &recipe;
  const Tokenization tokenization;
  const Prompting prompting;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_TEXTFORMAT_H
