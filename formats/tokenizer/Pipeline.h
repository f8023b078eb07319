//===- Pipeline.h - The parts of a tokenizer ------------------------------===//

#ifndef FTC_FORMATS_TOKENIZER_PIPELINE_H
#define FTC_FORMATS_TOKENIZER_PIPELINE_H

#include "formats/tokenizer/AddedTokens.h"
#include "formats/tokenizer/Bpe.h"
#include "formats/tokenizer/Stages.h"

#include <unordered_set>

namespace ftc {

/// Text is split at added tokens, normalized, split at normalized added tokens,
/// split into words, and merged by BPE.
struct TokenizerPipeline {
  /// Takes the stages from a document in the form of tokenizer.json.
  TokenizerPipeline(const Component &document, Bpe bpe);

  /// Gives the token its id in the vocabulary, or else the next free one. Does
  /// nothing if it was added before.
  void add(AddedToken token);

  std::optional<TokenId> find(const std::string &token) const;
  /// The piece for `part`, which lies between added tokens in `whole`.
  Piece startPiece(std::string_view whole, std::string_view part) const;
  Piece normalize(Piece piece) const;
  void encodeWords(Piece piece, std::vector<TokenId> &ids) const;
  void encodeNormalized(const Piece &piece, const StaysText &staysText,
                        std::vector<TokenId> &ids) const;

  /// Refuses stages that multiply a text's size, as a chain of them soon can.
  void checkGrowth(size_t bytesBefore, size_t bytesNow) const;

  /// For messages.
  std::string file;
  std::vector<Normalizer> normalizers;
  std::vector<PreTokenizer> preTokenizers;
  std::vector<Decoder> decoders;
  Bpe bpe;
  AddedTokenMatcher rawTokens, normalizedTokens;
  std::unordered_map<std::string, TokenId> addedIds;
  std::unordered_set<TokenId> specialIds;
  /// By id.
  std::vector<std::string> spellings;

  std::vector<TokenId> leadingIds;
  std::optional<TokenId> eosId;
  std::map<std::string, std::string> namedTokens;
  /// Whether only a `MarkedText` can spell a special token.
  bool isPlainBytes = false;
  /// transformers rebuilds Llama 2's tokenizer, so that a text that starts with
  /// a space gets no second one. Unless it is `legacy`, only the start gets
  /// any.
  bool prefixesSpace = true, prefixesAfterToken = true;
  std::vector<std::filesystem::path> files;
};

} // namespace ftc

#endif // FTC_FORMATS_TOKENIZER_PIPELINE_H
