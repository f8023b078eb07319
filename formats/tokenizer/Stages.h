//===- Stages.h - What a tokenizer does before and after BPE --------------===//

#ifndef FTC_FORMATS_TOKENIZER_STAGES_H
#define FTC_FORMATS_TOKENIZER_STAGES_H

#include "formats/tokenizer/Component.h"

#include <functional>

namespace ftc {

/// A stretch of the text being encoded.
struct Piece {
  std::string text;
  /// Whether nothing of the original text comes before it.
  bool atStart = false;
  /// Whether a stage may put a space, or its marker, before it.
  bool takesPrefix = true;
};

using Normalizer = std::function<void(Piece &)>;
/// Appends the words of a piece, none of them empty, to a list.
using PreTokenizer = std::function<void(Piece, std::vector<Piece> &)>;
/// Rewrites tokens on their way to being joined into text.
using Decoder = std::function<void(std::vector<std::string> &)>;

// Each takes the field of that name in tokenizer.json, and refuses a type that
// isn't implemented.
std::vector<Normalizer> parseNormalizers(const Component &normalizer);
std::vector<PreTokenizer> parsePreTokenizers(const Component &preTokenizer);
std::vector<Decoder> parseDecoders(const Component &decoder);

/// The options that the Metaspace pre-tokenizer and decoder share.
struct Metaspace {
  explicit Metaspace(const Component &component);

  enum class Prepend { Always, First, Never };
  std::string marker;
  Prepend prepend;
};

} // namespace ftc

#endif // FTC_FORMATS_TOKENIZER_STAGES_H
