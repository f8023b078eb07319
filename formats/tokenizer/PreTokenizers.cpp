//===- PreTokenizers.cpp - Splitting text into words ----------------------===//

#include "formats/tokenizer/Stages.h"
#include "support/Unicode.h"

namespace ftc {
namespace {

/// What becomes of the matches that a text is split at.
enum class Delimiter {
  Removed,
  Isolated,
  MergedWithPrevious,
  MergedWithNext,
  Contiguous
};

struct Splitter {
  Regex pattern;
  Delimiter delimiter = Delimiter::Isolated;
  /// Makes delimiters of what lies between the matches.
  bool invert = false;

  /// Whether two neighbouring stretches belong to one word.
  bool joins(bool leftIsDelimiter, bool rightIsDelimiter) const {
    switch (delimiter) {
    case Delimiter::MergedWithPrevious:
      return !leftIsDelimiter && rightIsDelimiter;
    case Delimiter::MergedWithNext:
      return leftIsDelimiter && !rightIsDelimiter;
    case Delimiter::Contiguous:
      return leftIsDelimiter == rightIsDelimiter;
    default:
      return false;
    }
  }

  void operator()(const Piece &piece, std::vector<Piece> &words) const {
    std::string_view text = piece.text;
    const char *wordStart = text.begin(), *position = text.begin();
    auto endWord = [&] {
      if (wordStart != position)
        words.push_back({std::string(wordStart, position),
                         piece.atStart && wordStart == text.begin(),
                         piece.takesPrefix || wordStart != text.begin()});
      wordStart = position;
    };
    bool wasDelimiter = false;
    auto takeStretch = [&](const char *end, bool isDelimiter) {
      if (!joins(wasDelimiter, isDelimiter))
        endWord();
      position = end;
      wasDelimiter = isDelimiter;
      if (isDelimiter && delimiter == Delimiter::Removed)
        wordStart = position;
    };
    for (std::string_view match : pattern.findAll(text)) {
      if (position != match.begin())
        takeStretch(match.begin(), invert);
      takeStretch(match.end(), !invert);
    }
    if (position != text.end())
      takeStretch(text.end(), invert);
    endWord();
  }
};

} // namespace

static Delimiter parseDelimiter(const Component &behavior) {
  static const std::map<std::string, Delimiter> known = {
      {"Removed", Delimiter::Removed},
      {"Isolated", Delimiter::Isolated},
      {"MergedWithPrevious", Delimiter::MergedWithPrevious},
      {"MergedWithNext", Delimiter::MergedWithNext},
      {"Contiguous", Delimiter::Contiguous}};
  auto found = known.find(behavior ? behavior.text() : "Isolated");
  if (found == known.end())
    behavior.reject(fmt::format("'{}' isn't implemented", behavior.text()));
  return found->second;
}

static PreTokenizer byteLevelPreTokenizer(const Component &component) {
  constexpr std::string_view gpt2Words =
      R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";
  return [split = Splitter{Regex::oniguruma(gpt2Words, component.place())},
          addsSpace = component["add_prefix_space"].flag(true),
          splits = component["use_regex"].flag(true)](
             Piece piece, std::vector<Piece> &words) {
    if (addsSpace && piece.takesPrefix && !piece.text.starts_with(' '))
      piece.text.insert(0, " ");
    size_t first = words.size();
    if (splits)
      split(piece, words);
    else
      words.push_back(std::move(piece));
    for (Piece &word : std::span(words).subspan(first))
      word.text = toByteAlphabet(word.text);
  };
}

Metaspace::Metaspace(const Component &component)
    : marker(component["replacement"].insertion()) {
  Component scheme = component["prepend_scheme"];
  std::string name = scheme ? scheme.text() : "always";
  if (name == "never" || !component["add_prefix_space"].flag(true))
    prepend = Prepend::Never;
  else if (name == "first")
    prepend = Prepend::First;
  else if (name == "always")
    prepend = Prepend::Always;
  else
    scheme.reject("expected 'always', 'first' or 'never'");
}

static PreTokenizer metaspacePreTokenizer(const Component &component) {
  Metaspace options(component);
  return [options, space = Regex::literal(" "),
          split = Splitter{Regex::literal(options.marker),
                           Delimiter::MergedWithNext},
          splits = component["split"].flag(true)](Piece piece,
                                                  std::vector<Piece> &words) {
    piece.text = space.replaceAll(piece.text, options.marker);
    bool prepends =
        options.prepend == Metaspace::Prepend::Always ||
        (options.prepend == Metaspace::Prepend::First && piece.atStart);
    if (prepends && piece.takesPrefix &&
        !piece.text.starts_with(options.marker))
      piece.text.insert(0, options.marker);
    if (splits)
      split(piece, words);
    else
      words.push_back(std::move(piece));
  };
}

static PreTokenizer parsePreTokenizer(const Component &component) {
  std::string type = component.type();
  if (type == "ByteLevel")
    return byteLevelPreTokenizer(component);
  if (type == "Metaspace")
    return metaspacePreTokenizer(component);
  if (type == "Split")
    return Splitter{component["pattern"].pattern(),
                    parseDelimiter(component["behavior"]),
                    component["invert"].flag(false)};
  if (type == "Digits")
    return Splitter{Regex(R"(\p{N})", component.place()),
                    component["individual_digits"].flag(false)
                        ? Delimiter::Isolated
                        : Delimiter::Contiguous};
  if (type == "Punctuation")
    return Splitter{Regex(R"([\p{P}$+<=>^`|~])", component.place()),
                    parseDelimiter(component["behavior"])};
  component.rejectType(
      "ByteLevel, Metaspace, Split, Digits, Punctuation and Sequence");
}

std::vector<PreTokenizer> parsePreTokenizers(const Component &preTokenizer) {
  std::vector<PreTokenizer> stages;
  for (const Component &component : preTokenizer.flatten("pretokenizers"))
    stages.push_back(parsePreTokenizer(component));
  return stages;
}

} // namespace ftc
