//===- MarkedText.cpp - Encoding a text whose parts matter ----------------===//

#include "formats/tokenizer/Pipeline.h"

namespace ftc {
namespace {

class MarkedEncoder {
public:
  MarkedEncoder(const TokenizerPipeline &pipeline, const MarkedText &input)
      : pipeline(pipeline), input(input) {}

  MarkedTokens run();

private:
  std::vector<TokenId> encodeBetweenTokens(ByteRange range,
                                           bool notesKeptSpecial);
  size_t measure(std::span<const TokenId> ids) const;
  void appendBetweenTokens(ByteRange range);
  void append(TokenId id, bool isMarked);

  const TokenizerPipeline &pipeline;
  const MarkedText &input;
  MarkedTokens result;
};

} // namespace

static bool overlapsAny(ByteRange range, std::span<const ByteRange> others) {
  return std::ranges::any_of(others, [&](ByteRange other) {
    return std::max(range.begin, other.begin) < std::min(range.end, other.end);
  });
}

/// The parts of `ranges` within `whole`, with their ends given by `convert`.
template <typename Convert>
static std::vector<ByteRange> convertRanges(std::span<const ByteRange> ranges,
                                            ByteRange whole, Convert convert) {
  std::vector<ByteRange> converted;
  for (ByteRange range : ranges)
    if (overlapsAny(whole, {&range, 1}))
      converted.push_back(
          {range.begin <= whole.begin ? 0 : convert(range.begin),
           range.end >= whole.end ? SIZE_MAX : convert(range.end)});
  return converted;
}

static ByteRange locateIn(std::string_view whole, std::string_view part) {
  size_t begin = part.data() - whole.data();
  return {begin, begin + part.size()};
}

std::vector<TokenId> MarkedEncoder::encodeBetweenTokens(ByteRange range,
                                                        bool notesKeptSpecial) {
  auto normalizeUpTo = [&](size_t end) {
    return pipeline.normalize(pipeline.startPiece(
        input.text, input.text.substr(range.begin, end - range.begin)));
  };
  Piece piece = normalizeUpTo(range.end);
  std::optional<std::vector<ByteRange>> literal;
  std::vector<TokenId> ids;
  pipeline.encodeNormalized(
      piece,
      [&](std::string_view token) {
        if (!literal)
          literal = convertRanges(input.literal, range, [&](size_t offset) {
            return normalizeUpTo(offset).text.size();
          });
        bool isText = overlapsAny(locateIn(piece.text, token), *literal);
        result.keptSpecialAsText |= isText && notesKeptSpecial;
        return isText;
      },
      ids);
  return ids;
}

/// A length that is the same however a text is cut into tokens. It stands in
/// for offsets, which would have to be carried through every stage.
size_t MarkedEncoder::measure(std::span<const TokenId> ids) const {
  size_t length = 0;
  for (TokenId id : ids) {
    const std::string &spelling = pipeline.spellings[id];
    bool isByte = spelling.size() == 6 && spelling.starts_with("<0x");
    length += isByte ? 1 : spelling.size();
  }
  return length;
}

void MarkedEncoder::append(TokenId id, bool isMarked) {
  result.ids.push_back(id);
  result.marked.push_back(isMarked);
}

void MarkedEncoder::appendBetweenTokens(ByteRange range) {
  std::vector<ByteRange> marked =
      convertRanges(input.marked, range, [&](size_t offset) {
        return measure(encodeBetweenTokens({range.begin, offset}, false));
      });
  ByteRange token;
  for (TokenId id : encodeBetweenTokens(range, true)) {
    token = {token.end, token.end + measure({&id, 1})};
    append(id, overlapsAny(token, marked));
  }
}

MarkedTokens MarkedEncoder::run() {
  auto staysText = [&](std::string_view token) {
    bool isText = overlapsAny(locateIn(input.text, token), input.literal);
    result.keptSpecialAsText |= isText;
    return isText;
  };
  for (Segment segment : pipeline.rawTokens.split(input.text, staysText)) {
    ByteRange range = locateIn(input.text, segment.text);
    if (segment.id)
      append(*segment.id, overlapsAny(range, input.marked));
    else
      appendBetweenTokens(range);
  }
  return std::move(result);
}

MarkedTokens Tokenizer::encode(const MarkedText &text) const {
  return MarkedEncoder(*pipeline, text).run();
}

} // namespace ftc
