//===- PromptResponse.h - Rows of a prompt and its response ---------------===//

#ifndef FTC_RUNTIME_DATA_PROMPTRESPONSE_H
#define FTC_RUNTIME_DATA_PROMPTRESPONSE_H

#include "runtime/data/RowEncoder.h"

namespace ftc {

/// Trains `encode(response) + [eos]` after `encode(prompt + separator)`.
class PromptResponseEncoder final : public RowEncoder {
public:
  PromptResponseEncoder(const Settings &settings, Tokenizer tokenizer);

  EncodedRow encode(const Row &row) const override;

  /// Fixed text, then a column's text unless `column` is empty.
  struct TemplatePart {
    std::string text, column;
  };

private:
  size_t countSpecial(std::span<const TokenId> ids) const;

  Tokenizer tokenizer;
  std::vector<TemplatePart> promptParts;
  /// The setting that `promptParts` came from.
  std::string promptKey;
  std::string separator, responseColumn;
  std::optional<std::string> weightColumn;
  std::optional<TokenId> eosId;
  /// Those of the template and separator, which every row has.
  size_t fixedSpecialTokens = 0;
};

} // namespace ftc

#endif // FTC_RUNTIME_DATA_PROMPTRESPONSE_H
