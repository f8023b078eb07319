//===- ChatTemplate.h - A run's chat template, and what it is given -------===//

#ifndef FTC_RUNTIME_DATA_CHAT_CHATTEMPLATE_H
#define FTC_RUNTIME_DATA_CHAT_CHATTEMPLATE_H

#include "runtime/data/chat/Conversation.h"
#include "runtime/template/Template.h"
#include "runtime/tokenizer/Tokenizer.h"

namespace ftc {

/// The numbers that rendered bytes carry as their `Origin::source`.
struct Sources {
  static constexpr uint32_t tools = 1;
  static uint32_t ofMessage(size_t index) { return 2 * index + 2; }
  static uint32_t ofToolCalls(size_t index) { return ofMessage(index) + 1; }
  /// Negative for what is from no message.
  static int64_t messageOf(uint32_t source) { return int64_t(source / 2) - 1; }
};

class ChatTemplate {
public:
  /// The one that `data.chat_template` names, or else the model's own.
  ChatTemplate(const Settings &settings, const Tokenizer &tokenizer);

  /// As `apply_chat_template` does, for the first `count` messages.
  jinja::Text render(const Conversation &conversation, size_t count,
                     bool addsGenerationPrompt) const;

  bool marksGeneration(const Conversation &conversation) const {
    return choose(conversation).marksGeneration();
  }

  /// Its `source` and `hash`, and the `date` if it reads that.
  Json identify() const;

  /// The files that make it an exported model's own.
  std::map<std::string, std::string> getExportedFiles() const;

  /// Jinja text, or a list of `name` and `template`, as a model's files hold.
  struct Found {
    Json value;
    std::string place;
  };

private:
  const jinja::Template &choose(const Conversation &conversation) const;

  void addVariables(const Settings &settings);
  bool printsTextArguments() const;
  jinja::Value convertMessage(const Json &message, size_t index) const;

  Tokenizer tokenizer;
  Found found;
  bool isNamedByRecipe;
  std::optional<jinja::Template> usual, forTools;
  jinja::Variables variables;
  std::string date;
  std::tm now;
  bool parsesArguments = false;
};

/// As `data.template_date` is written.
std::string formatToday();

} // namespace ftc

#endif // FTC_RUNTIME_DATA_CHAT_CHATTEMPLATE_H
