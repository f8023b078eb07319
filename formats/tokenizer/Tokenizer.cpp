//===- Tokenizer.cpp - Text to token ids and back -------------------------===//

#include "formats/tokenizer/Tokenizer.h"

#include "formats/tokenizer/Pipeline.h"
#include "support/Error.h"
#include "support/Files.h"

#include <fmt/ranges.h>

namespace ftc {

TokenizerPipeline::TokenizerPipeline(const Component &document, Bpe bpe)
    : file(document.place()),
      normalizers(parseNormalizers(document["normalizer"])),
      preTokenizers(parsePreTokenizers(document["pre_tokenizer"])),
      decoders(parseDecoders(document["decoder"])), bpe(std::move(bpe)) {
  for (const auto &[token, id] : this->bpe.vocabulary()) {
    spellings.resize(std::max<size_t>(spellings.size(), id + 1));
    spellings[id] = token;
  }
}

void TokenizerPipeline::add(AddedToken token) {
  if (token.content.empty() || addedIds.contains(token.content))
    return;
  token.id = bpe.find(token.content).value_or(spellings.size());
  addedIds[token.content] = token.id;
  if (token.special)
    specialIds.insert(token.id);
  if (token.normalized)
    token.content = normalize({token.content}).text;
  spellings.resize(std::max<size_t>(spellings.size(), token.id + 1));
  spellings[token.id] = token.content;
  (token.normalized ? normalizedTokens : rawTokens).add(token);
}

std::optional<TokenId> TokenizerPipeline::find(const std::string &token) const {
  auto added = addedIds.find(token);
  return added == addedIds.end() ? bpe.find(token) : added->second;
}

void TokenizerPipeline::checkGrowth(size_t bytesBefore, size_t bytesNow) const {
  // NFKD, the most that a real stage does, can make 33 bytes of 3.
  constexpr size_t maxFactor = 16, allowance = 1024;
  if (bytesNow > maxFactor * bytesBefore + allowance)
    refuse("{}: its stages make a text more than {} times as long; use the "
           "model's original tokenizer",
           file, maxFactor);
}

Piece TokenizerPipeline::startPiece(std::string_view whole,
                                    std::string_view part) const {
  bool atStart = part.data() == whole.data();
  return {std::string(part), atStart,
          (atStart || prefixesAfterToken) &&
              (prefixesSpace || !part.starts_with(' '))};
}

Piece TokenizerPipeline::normalize(Piece piece) const {
  size_t bytes = piece.text.size();
  for (const Normalizer &normalizer : normalizers) {
    normalizer(piece);
    checkGrowth(bytes, piece.text.size());
  }
  return piece;
}

void TokenizerPipeline::encodeWords(Piece piece,
                                    std::vector<TokenId> &ids) const {
  std::vector<Piece> words;
  size_t bytesBefore = piece.text.size();
  words.push_back(std::move(piece));
  for (const PreTokenizer &preTokenizer : preTokenizers) {
    for (Piece &word : std::exchange(words, {}))
      preTokenizer(std::move(word), words);
    size_t bytes = 0;
    for (const Piece &word : words)
      bytes += word.text.size();
    checkGrowth(bytesBefore, bytes);
  }
  for (const Piece &word : words)
    bpe.encode(word.text, ids);
}

void TokenizerPipeline::encodeNormalized(const Piece &piece,
                                         const StaysText &staysText,
                                         std::vector<TokenId> &ids) const {
  for (Segment segment : normalizedTokens.split(piece.text, staysText)) {
    bool isFirst = segment.text.data() == piece.text.data();
    if (segment.id)
      ids.push_back(*segment.id);
    else
      encodeWords({std::string(segment.text), piece.atStart && isFirst,
                   isFirst ? piece.takesPrefix : prefixesAfterToken},
                  ids);
  }
}

std::vector<TokenId> Tokenizer::encode(std::string_view text,
                                       SpecialTokens special) const {
  return encode(text, special, /*continues=*/false);
}

std::vector<TokenId>
Tokenizer::encodeContinuation(std::string_view text) const {
  return encode(text, SpecialTokens::Recognize, /*continues=*/true);
}

std::vector<TokenId> Tokenizer::encode(std::string_view text,
                                       SpecialTokens special,
                                       bool continues) const {
  if (size_t bad = findInvalidUtf8(text); bad != text.npos)
    refuse("a text to encode is not valid UTF-8 at byte {}", bad + 1);
  std::vector<TokenId> ids;
  StaysText staysText = [&](std::string_view) {
    return special == SpecialTokens::KeepAsText || pipeline->isPlainBytes;
  };
  for (Segment segment : pipeline->rawTokens.split(text, staysText)) {
    if (segment.id) {
      ids.push_back(*segment.id);
      continue;
    }
    Piece piece = pipeline->startPiece(text, segment.text);
    piece.takesPrefix &= !(continues && piece.atStart);
    pipeline->encodeNormalized(pipeline->normalize(std::move(piece)), staysText,
                               ids);
  }
  return ids;
}

std::string Tokenizer::decode(std::span<const TokenId> ids) const {
  std::vector<std::string> tokens;
  // An embedding may have more rows than there are tokens.
  for (TokenId id : ids)
    if (id >= 0 && std::cmp_less(id, size()))
      tokens.push_back(pipeline->spellings[id]);
  // Each with a space, which a decoder may put between them.
  auto countBytes = [&] {
    size_t bytes = 0;
    for (const std::string &token : tokens)
      bytes += token.size() + 1;
    return bytes;
  };
  size_t bytesBefore = countBytes();
  for (const Decoder &decoder : pipeline->decoders) {
    decoder(tokens);
    pipeline->checkGrowth(bytesBefore, countBytes());
  }
  return fmt::to_string(fmt::join(tokens, ""));
}

const std::vector<TokenId> &Tokenizer::leadingIds() const {
  return pipeline->leadingIds;
}

std::optional<TokenId> Tokenizer::eosId() const { return pipeline->eosId; }

const std::map<std::string, std::string> &Tokenizer::namedTokens() const {
  return pipeline->namedTokens;
}

bool Tokenizer::isSpecial(TokenId id) const {
  return pipeline->specialIds.contains(id);
}

size_t Tokenizer::size() const { return pipeline->spellings.size(); }

const std::vector<std::filesystem::path> &Tokenizer::files() const {
  return pipeline->files;
}

} // namespace ftc
