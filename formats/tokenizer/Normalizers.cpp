//===- Normalizers.cpp - Rewriting text before it is split ----------------===//

#include "formats/tokenizer/Stages.h"
#include "support/Error.h"
#include "support/Unicode.h"

#include <utf8proc.h>

namespace ftc {

static Normalizer unicodeForm(int options) {
  return [options](Piece &piece) {
    if (std::ranges::all_of(piece.text, [](uint8_t c) { return c < 0x80; }))
      return;
    uint8_t *result = nullptr;
    ssize_t length =
        utf8proc_map(reinterpret_cast<const uint8_t *>(piece.text.data()),
                     std::ssize(piece.text), &result,
                     static_cast<utf8proc_option_t>(options | UTF8PROC_STABLE));
    std::unique_ptr<uint8_t, void (*)(void *)> owner(result, std::free);
    if (length < 0)
      fail("Unicode normalization failed: {}", utf8proc_errmsg(length));
    piece.text.assign(result, result + length);
  };
}

static void lowerCase(Piece &piece) {
  std::string lowered;
  for (std::string_view rest = piece.text; !rest.empty();) {
    std::string_view character = firstCharacter(rest);
    rest.remove_prefix(character.size());
    // The one character whose lower case is two.
    lowered += character == "\u0130"
                   ? "i\u0307"
                   : encodeCodePoint(utf8proc_tolower(codePointOf(character)));
  }
  piece.text = std::move(lowered);
}

static Normalizer stripNormalizer(bool left, bool right) {
  return [=](Piece &piece) {
    std::string_view text = left ? stripLeft(piece.text) : piece.text;
    piece.atStart &= text.size() == piece.text.size();
    piece.text = std::string(right ? stripRight(text) : text);
  };
}

static Normalizer parseNormalizer(const Component &component) {
  std::string type = component.type();
  if (type == "NFC")
    return unicodeForm(UTF8PROC_COMPOSE);
  if (type == "NFD")
    return unicodeForm(UTF8PROC_DECOMPOSE);
  if (type == "NFKC")
    return unicodeForm(UTF8PROC_COMPOSE | UTF8PROC_COMPAT);
  if (type == "NFKD")
    return unicodeForm(UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT);
  if (type == "Lowercase")
    return lowerCase;
  if (type == "Strip")
    return stripNormalizer(component["strip_left"].flag(true),
                           component["strip_right"].flag(true));
  if (type == "Prepend")
    return [prefix = component["prepend"].insertion()](Piece &piece) {
      if (!piece.text.empty() && piece.takesPrefix)
        piece.text.insert(0, prefix);
    };
  if (type == "Replace")
    return [pattern = component["pattern"].pattern(),
            content = component["content"].insertion()](Piece &piece) {
      piece.text = pattern.replaceAll(piece.text, content);
    };
  component.rejectType("NFC, NFD, NFKC, NFKD, Lowercase, Strip, Prepend, "
                       "Replace and Sequence");
}

std::vector<Normalizer> parseNormalizers(const Component &normalizer) {
  std::vector<Normalizer> stages;
  for (const Component &component : normalizer.flatten("normalizers"))
    stages.push_back(parseNormalizer(component));
  return stages;
}

} // namespace ftc
