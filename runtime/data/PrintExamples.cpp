//===- PrintExamples.cpp - The output of `TRAINER data` -------------------===//

#include "runtime/data/PrintExamples.h"

#include "support/Files.h"
#include "support/Json.h"

#include <format>
#include <unistd.h>

namespace ftc {

ExampleStyle textStyleForStandardOutput() {
  const char *noColor = std::getenv("NO_COLOR");
  return isatty(STDOUT_FILENO) && !(noColor && *noColor) ? ExampleStyle::Color
                                                         : ExampleStyle::Marked;
}

static std::string exampleAsJson(const Example &example) {
  Json object;
  object["ids"] = std::vector(example.ids.begin(), example.ids.end());
  object["trained"] =
      std::vector<bool>(example.trained.begin(), example.trained.end());
  object["weight"] = example.weight;
  object["line"] = example.line;
  return object.dump();
}

/// Spells out control characters, which a terminal would obey.
static std::string withVisibleControls(std::string_view text) {
  std::string visible;
  for (char c : text) {
    if (std::iscntrl(static_cast<uint8_t>(c)) && c != '\n' && c != '\t')
      visible += std::format("\\x{:02x}", c);
    else
      visible += c;
  }
  return visible;
}

/// How much of `text`, the decoding of all ids, comes from `firstIds`. Spans
/// decoded alone would lose spaces and split characters.
static size_t decodedLength(std::span<const TokenId> firstIds,
                            std::string_view text, const Tokenizer &tokenizer) {
  std::string start = tokenizer.decode(firstIds);
  std::string_view shared(text.begin(), std::ranges::mismatch(text, start).in1);
  return std::min(findInvalidUtf8(shared), shared.size());
}

static std::string exampleAsText(const Example &example,
                                 const Tokenizer &tokenizer, bool inColor) {
  std::string text = tokenizer.decode(example.ids), result;
  size_t shown = 0;
  for (size_t end = 1; end <= example.tokens(); ++end) {
    bool isTrained = example.trained[end - 1];
    if (end < example.tokens() &&
        example.trained[end] == example.trained[end - 1])
      continue;
    size_t length =
        std::max(decodedLength(example.ids.first(end), text, tokenizer), shown);
    std::string span = withVisibleControls(text.substr(shown, length - shown));
    shown = length;
    if (!isTrained)
      result += span;
    else
      result += inColor ? "\x1b[32m" + span + "\x1b[0m" : "⟦" + span + "⟧";
  }
  return result;
}

void printExamples(std::ostream &out, const Dataset &data,
                   const Tokenizer &tokenizer, ExampleStyle style) {
  for (size_t index = 0; index < data.size() && out; ++index) {
    Example example = data[index];
    if (style == ExampleStyle::JsonLines) {
      out << exampleAsJson(example) << '\n';
      continue;
    }
    out << std::format(
        "--- {}:{}: {} tokens, {} trained{}\n{}\n",
        data.fileOf(index).filename().string(), example.line, example.tokens(),
        example.rows(),
        example.weight == 1 ? "" : std::format(", weight {}", example.weight),
        exampleAsText(example, tokenizer, style == ExampleStyle::Color));
  }
  out.flush();
}

} // namespace ftc
