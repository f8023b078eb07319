//===- Tokenizer.h - Text to token ids and back ---------------------------===//

#ifndef FTC_FORMATS_TOKENIZER_TOKENIZER_H
#define FTC_FORMATS_TOKENIZER_TOKENIZER_H

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ftc {

class ModelSource;
struct TokenizerPipeline;

using TokenId = int32_t;

/// What becomes of a special token, such as `<|endoftext|>`, typed in a text.
enum class SpecialTokens { Recognize, KeepAsText };

struct ByteRange {
  size_t begin = 0, end = 0;
};

/// Valid UTF-8, and ranges of whole characters in it.
struct MarkedText {
  std::string_view text;
  /// A special token with a byte in one of these stays text.
  std::vector<ByteRange> literal;
  std::vector<ByteRange> marked;
};

struct MarkedTokens {
  std::vector<TokenId> ids;
  /// Per id, 1 if any of its bytes is marked.
  std::vector<uint8_t> marked;
  bool keptSpecialAsText = false;
};

/// A BPE tokenizer that gives the ids of the `tokenizers` library. Several
/// threads may use it at once.
class Tokenizer {
public:
  /// Reads `tokenizer.json`, or else `vocab.json` and `merges.txt`.
  /// `followsClass` departs from that file where transformers does.
  static Tokenizer load(const ModelSource &source, bool followsClass = true);

  /// The built-in tokenizer: ids 0 to 255 are bytes, and 256 is the end token.
  static Tokenizer bytes();

  /// The ids of valid UTF-8, with no special tokens put around them.
  std::vector<TokenId>
  encode(std::string_view text,
         SpecialTokens special = SpecialTokens::Recognize) const;

  /// For text that follows other text, and so must gain no space before it.
  std::vector<TokenId> encodeContinuation(std::string_view text) const;

  /// Encodes the text as a whole, so marks change no id.
  MarkedTokens encode(const MarkedText &text) const;

  /// Valid UTF-8, with U+FFFD for the bytes of a split character.
  std::string decode(std::span<const TokenId> ids) const;

  /// The special tokens that transformers puts before a text.
  const std::vector<TokenId> &leadingIds() const;

  /// The token that ends a text, if the model's files name one.
  std::optional<TokenId> eosId() const;

  /// From a role such as `bos_token` to its text.
  const std::map<std::string, std::string> &namedTokens() const;

  bool isSpecial(TokenId id) const;

  /// One more than the largest id.
  size_t size() const;

  /// Every file of a model's folder that belongs to its tokenizer.
  static constexpr std::array fileNames{"tokenizer.json",
                                        "tokenizer_config.json",
                                        "special_tokens_map.json",
                                        "added_tokens.json",
                                        "vocab.json",
                                        "merges.txt",
                                        "tokenizer.model",
                                        "chat_template.jinja",
                                        "chat_template.json",
                                        "prompting.json"};

  /// The files that an exported model needs beside it, each to be copied under
  /// its own file name. The built-in tokenizer has none.
  const std::vector<std::filesystem::path> &files() const;

private:
  explicit Tokenizer(std::shared_ptr<TokenizerPipeline> pipeline)
      : pipeline(std::move(pipeline)) {}

  std::vector<TokenId> encode(std::string_view text, SpecialTokens special,
                              bool continues) const;

  std::shared_ptr<TokenizerPipeline> pipeline;
};

} // namespace ftc

#endif // FTC_FORMATS_TOKENIZER_TOKENIZER_H
