//===- AddedTokens.h - Tokens that are found before text is split ---------===//

#ifndef FTC_FORMATS_TOKENIZER_ADDEDTOKENS_H
#define FTC_FORMATS_TOKENIZER_ADDEDTOKENS_H

#include "formats/tokenizer/Tokenizer.h"

#include <array>
#include <functional>
#include <map>
#include <set>

namespace ftc {

struct AddedToken {
  std::string content;
  bool special = false;
  /// Looked for in normalized text rather than in the original.
  bool normalized = false;
  /// Swallows the white space on that side.
  bool stripsLeft = false, stripsRight = false;
  /// Not found inside a word.
  bool singleWord = false;
  TokenId id = 0;
};

/// A part of a text: an added token, or what lies between two.
struct Segment {
  std::string_view text;
  std::optional<TokenId> id;
};

/// Says of a special token, given as a view into its text, that it stays text.
using StaysText = std::function<bool(std::string_view)>;

class AddedTokenMatcher {
public:
  void add(AddedToken token);

  /// Splits at the leftmost, then longest, tokens.
  std::vector<Segment> split(std::string_view text,
                             const StaysText &staysText) const;

private:
  const AddedToken *longestAtStart(std::string_view text) const;

  /// By content.
  std::map<std::string, AddedToken, std::less<>> tokens;
  /// By first byte, longest first.
  std::array<std::set<size_t, std::greater<>>, 256> lengths;
};

} // namespace ftc

#endif // FTC_FORMATS_TOKENIZER_ADDEDTOKENS_H
