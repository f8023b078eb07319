//===- PromptResponse.h - Rows of a prompt and its response ---------------===//

#ifndef FTC_RUNTIME_DATA_PROMPTRESPONSE_H
#define FTC_RUNTIME_DATA_PROMPTRESPONSE_H

#include "runtime/data/Rows.h"
#include "runtime/tokenizer/Tokenizer.h"

namespace ftc {

class Settings;

/// A row at its full length.
struct EncodedRow {
  std::vector<TokenId> ids;
  std::vector<uint8_t> trained;
  double weight = 1;
  /// The text that `data.group_by` searches.
  std::string prompt;
  bool hasSpecialToken = false;
  bool hasDoubledStart = false;
};

/// Trains `encode(response) + [eos]` after `encode(prompt + separator)`.
class PromptResponseEncoder {
public:
  PromptResponseEncoder(const Settings &settings, Tokenizer tokenizer);

  EncodedRow encode(const Row &row) const;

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
