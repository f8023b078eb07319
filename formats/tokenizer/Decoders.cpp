//===- Decoders.cpp - Turning tokens back into text -----------------------===//

#include "formats/tokenizer/Stages.h"
#include "support/Files.h"
#include "support/Unicode.h"

#include <charconv>
#include <fmt/ranges.h>

namespace ftc {

using TokenTexts = std::vector<std::string>;

static void fuseTokens(TokenTexts &tokens) {
  tokens = {fmt::to_string(fmt::join(tokens, ""))};
}

static void separateTokens(TokenTexts &tokens) {
  for (size_t i = 1; i < tokens.size(); ++i)
    tokens[i].insert(0, " ");
}

static void decodeByteLevel(TokenTexts &tokens) {
  for (std::string &token : tokens)
    token = fromByteAlphabet(token);
  fuseTokens(tokens);
  tokens[0] = repairUtf8(tokens[0]);
}

/// The byte that a token such as `<0x0A>` stands for.
static std::optional<uint8_t> fallbackByte(std::string_view token) {
  uint8_t byte = 0;
  if (token.size() == 6 && token.starts_with("<0x") && token.ends_with('>') &&
      std::from_chars(&token[3], &token[5], byte, 16).ptr == &token[5])
    return byte;
  return std::nullopt;
}

static void decodeByteFallback(TokenTexts &tokens) {
  TokenTexts decoded;
  std::string bytes;
  auto endRun = [&] {
    if (findInvalidUtf8(bytes) != bytes.npos)
      decoded.insert(decoded.end(), bytes.size(), "\uFFFD");
    else if (!bytes.empty())
      decoded.push_back(bytes);
    bytes.clear();
  };
  for (std::string &token : tokens) {
    if (std::optional<uint8_t> byte = fallbackByte(token)) {
      bytes += static_cast<char>(*byte);
      continue;
    }
    endRun();
    decoded.push_back(std::move(token));
  }
  endRun();
  tokens = std::move(decoded);
}

static Decoder stripDecoder(const Component &component) {
  return [content = component["content"].text(),
          start = component["start"].count(),
          stop = component["stop"].count()](TokenTexts &tokens) {
    if (content.empty())
      return;
    for (std::string &token : tokens) {
      for (int32_t i = 0; i < start && token.starts_with(content); ++i)
        token.erase(0, content.size());
      for (int32_t i = 0; i < stop && token.ends_with(content); ++i)
        token.resize(token.size() - content.size());
    }
  };
}

static Decoder metaspaceDecoder(const Metaspace &options) {
  return [marker = Regex::literal(options.marker),
          prepends = options.prepend !=
                     Metaspace::Prepend::Never](TokenTexts &tokens) {
    for (size_t i = 0; i < tokens.size(); ++i)
      tokens[i] = marker.replaceAll(tokens[i], i == 0 && prepends ? "" : " ");
  };
}

static Decoder parseDecoder(const Component &component) {
  std::string type = component.type();
  if (type == "ByteLevel")
    return decodeByteLevel;
  if (type == "ByteFallback")
    return decodeByteFallback;
  if (type == "Fuse")
    return fuseTokens;
  if (type == "Strip")
    return stripDecoder(component);
  if (type == "Metaspace")
    return metaspaceDecoder(Metaspace(component));
  if (type == "Replace")
    return [pattern = component["pattern"].pattern(),
            content = component["content"].insertion()](TokenTexts &tokens) {
      for (std::string &token : tokens)
        token = pattern.replaceAll(token, content);
    };
  component.rejectType(
      "ByteLevel, ByteFallback, Fuse, Strip, Metaspace, Replace and Sequence");
}

std::vector<Decoder> parseDecoders(const Component &decoder) {
  if (!decoder)
    return {separateTokens};
  std::vector<Decoder> stages;
  for (const Component &component : decoder.flatten("decoders"))
    stages.push_back(parseDecoder(component));
  return stages;
}

} // namespace ftc
