//===- ChatTemplate.h - A run's chat template, and what it is given -------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_CHAT_CHATTEMPLATE_H
#define FTC_RUNTIME_TASKS_TEXT_CHAT_CHATTEMPLATE_H

#include "formats/jinja/Template.h"
#include "formats/tokenizer/Tokenizer.h"
#include "runtime/tasks/text/chat/Conversation.h"

namespace ftc {

/// The numbers that rendered bytes carry as their `Origin::source`. Each field
/// of a message has its own, and so has each tool call.
struct Sources {
  static constexpr uint32_t tools = 1;
  static uint32_t ofField(size_t message, size_t field) {
    return (message + 1) * 2 * most + std::min<size_t>(field, most - 1);
  }
  static uint32_t ofCall(size_t message, size_t call) {
    return ofField(message, call) + most;
  }
  /// Negative for what is from no message.
  static int64_t messageOf(uint32_t source) {
    return int64_t(source / (2 * most)) - 1;
  }
  static bool isCall(uint32_t source) { return source / most % 2; }

private:
  /// Further fields or calls share the last number.
  static constexpr uint32_t most = 128;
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

  /// Whether its text looks up a field of that name.
  bool mentionsField(std::string_view name) const;

  /// Moves reasoning into the content, if that is where the template has it.
  void placeReasoning(Conversation &conversation) const;

  /// Its `source` and `hash`, and the `date` if it reads that.
  Json identify() const;

  /// The files that make it an exported model's own.
  std::map<std::string, std::string> getExportedFiles() const;

  /// Jinja text, or a list of `name` and `template`, as a model's files hold.
  struct Found {
    Json value;
    std::string place;
    /// Whether each of a list has a file of its own.
    bool isInFiles = false;
  };

private:
  const jinja::Template &choose(const Conversation &conversation) const;

  void addVariables(const Settings &settings);
  std::string renderCall(const Json &content, const Json &arguments) const;
  void learnCalls();
  jinja::Value convertCalls(const Json &calls, size_t index) const;
  jinja::Value convertMessage(const Json &message, size_t index) const;

  Tokenizer tokenizer;
  Found found;
  bool isNamedByRecipe;
  std::optional<jinja::Template> usual, forTools;
  jinja::Variables variables;
  std::string date;
  std::tm now;
  /// Every word that follows a dot or a quote in its text.
  std::set<std::string, std::less<>> fieldNames;
  /// Empty if it reads no such field.
  std::string reasoningName;
  bool isFirstVersion, hasThinkTags;
  /// What a call's arguments must be for the template to write them as JSON.
  enum class Arguments { AsGiven, Object, Text } arguments = Arguments::AsGiven;
  /// Whether it writes calls only beside a `content` that is null.
  bool needsNullContent = false;
};

/// The files in which transformers saves a model's templates beside its usual
/// one.
std::set<std::filesystem::path> findNamedTemplates(const ModelSource &source);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_CHAT_CHATTEMPLATE_H
