//===- Preference.h - Rows of a prompt, a better answer and a worse one ---===//

#ifndef FTC_RUNTIME_TASKS_PAIRS_PREFERENCE_H
#define FTC_RUNTIME_TASKS_PAIRS_PREFERENCE_H

#include "runtime/tasks/text/Chat.h"
#include "runtime/tasks/text/PromptResponse.h"

namespace ftc {

/// The note of a pair that went through the chat template.
constexpr const char *pairOfConversations = "in the chat template";

/// Encodes each answer as supervised training would, and joins the two.
class PreferenceEncoder final : public RowEncoder {
public:
  PreferenceEncoder(const Settings &settings, const Tokenizer &tokenizer);

  EncodedRow encode(const Row &row) const override;
  /// The longer of the two sequences.
  size_t measure(const EncodedRow &row) const override;
  void truncate(EncodedRow &row, size_t length) const override;
  std::vector<TokenId> encodePrompt(std::string_view text,
                                    std::string_view system) const override;
  std::vector<TokenId> encodeRequest(const Row &row,
                                     std::string_view system) const override;
  bool usesChatTemplate() const override { return rendersText; }
  /// Each pair chooses its own framing.
  bool mostlyUsedChatTemplate(const std::map<std::string, size_t> &counts,
                              size_t examples) const override {
    auto found = counts.find(pairOfConversations);
    return found != counts.end() && 2 * found->second > examples;
  }
  std::vector<TokenId> getStopIds() const override;
  Json identify() const override;
  std::map<std::string, std::string> getExportedFiles() const override;

private:
  /// Chosen, then rejected.
  template <typename T>
  using Both = std::array<T, 2>;

  bool isConversation(const Row &row, const Both<std::string> &answers) const;
  std::vector<Json> readContext(const Row &row,
                                const Both<std::string> &answers) const;
  bool precedesAnswer(const Row &row, std::span<const Json> answer) const;
  EncodedRow encodeTexts(const Row &row,
                         const Both<std::string> &answers) const;
  EncodedRow encodeMessages(const Row &row,
                            const Both<std::string> &answers) const;
  bool holdsTranscripts(const Row &row, const Both<std::string> &answers) const;
  EncodedRow encodeTranscripts(const Row &row,
                               const Both<std::string> &answers) const;
  EncodedRow encodeConversations(const Row &row,
                                 Both<std::vector<Json>> given) const;
  std::optional<EncodedRow>
  encodeFramed(const Row &row, const Both<std::string> &answers) const;
  void checkOtherColumns(const Row &row, std::span<const Json> messages) const;
  /// `startsTrained` tells whether each answer is trained from its start.
  EncodedRow join(EncodedRow chosen, EncodedRow rejected,
                  Both<bool> startsTrained = {true, true}) const;

  Tokenizer tokenizer;
  PromptResponseEncoder plain;
  UnusedParts unusedParts;
  /// Rows of plain text need no template, so the lack of one waits for a row
  /// that does.
  std::optional<ChatEncoder> chat;
  std::string whyNoChat;
  bool rendersText, namesPrompt, sharesPrompt, hasOwnSeparator, choosesFraming;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_PAIRS_PREFERENCE_H
