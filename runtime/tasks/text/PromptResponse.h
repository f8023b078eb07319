//===- PromptResponse.h - Rows of a prompt and its response ---------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_PROMPTRESPONSE_H
#define FTC_RUNTIME_TASKS_TEXT_PROMPTRESPONSE_H

#include "runtime/tasks/text/Columns.h"
#include "runtime/tasks/text/RowEncoder.h"

namespace ftc {

/// Trains `encode(response) + [eos]` after `encode(prompt + separator)`.
class PromptResponseEncoder final : public RowEncoder {
public:
  PromptResponseEncoder(const Settings &settings, Tokenizer tokenizer);

  EncodedRow encode(const Row &row) const override;
  EncodedRow encode(std::string prompt, std::string_view joint,
                    std::string_view response) const;
  std::vector<TokenId> encodePrompt(std::string_view text,
                                    std::string_view system) const override;
  std::vector<TokenId> getStopIds() const override;

  const Columns columns;
  const std::string separator;

private:
  std::string readWholePrompt(const Row &row) const;
  std::vector<TokenId> encodeStart(std::string_view text) const;
  size_t countSpecial(std::span<const TokenId> ids) const;

  const Settings &settings;
  Tokenizer tokenizer;
  std::optional<TokenId> eosId;
  /// Those of the leading ids, template and separator, which every row has.
  size_t fixedSpecialTokens;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_PROMPTRESPONSE_H
