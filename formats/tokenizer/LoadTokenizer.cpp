//===- LoadTokenizer.cpp - From a model's files to its tokenizer ----------===//

#include "formats/hub/Hub.h"
#include "formats/tokenizer/Pipeline.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/Unicode.h"

namespace fs = std::filesystem;

namespace ftc {
namespace {

/// A JSON file of the model, which reads as null if there is none.
class ModelDocument {
public:
  ModelDocument(const ModelSource &source, const std::string &name) {
    std::optional<fs::path> found = source.find(name);
    path = found.value_or(name);
    if (found)
      value = readJsonObject<SortedJson>(path);
  }

  Component root() const { return {value, path.string()}; }
  Component operator[](const std::string &key) const { return root()[key]; }

private:
  fs::path path;
  SortedJson value;
};

/// The files that say which tokens are special.
struct TokenizerConfig {
  explicit TokenizerConfig(const ModelSource &source)
      : source(source), options(source, "tokenizer_config.json"),
        roles(source, "special_tokens_map.json") {}

  /// A token such as `eos_token`. As in transformers, the older map of roles
  /// counts first unless the options are of the newer kind.
  Component role(const std::string &key) const {
    bool mapComesFirst = !options["added_tokens_decoder"] || !options[key];
    return mapComesFirst && roles[key] ? roles[key] : options[key];
  }

  const ModelSource &source;
  ModelDocument options, roles;
};

} // namespace

using PipelinePointer = std::shared_ptr<TokenizerPipeline>;

constexpr const char *endOfText = "<|endoftext|>";
constexpr std::array tokenRoles = {"bos_token", "eos_token", "unk_token",
                                   "sep_token", "pad_token", "cls_token",
                                   "mask_token"};

//===----------------------------------------------------------------------===//
// Added tokens
//===----------------------------------------------------------------------===//

/// A token is written as its text alone, or as an object with options.
static AddedToken parseAddedToken(const Component &entry, bool special) {
  if (entry.json().is_string())
    return {entry.text(), special, !special};
  special |= entry["special"].flag(false);
  return {.content = entry["content"].text(),
          .special = special,
          .normalized = entry["normalized"].flag(!special),
          .stripsLeft = entry["lstrip"].flag(false),
          .stripsRight = entry["rstrip"].flag(false),
          .singleWord = entry["single_word"].flag(false)};
}

static std::vector<AddedToken> specialTokensOf(const TokenizerConfig &config) {
  std::vector<AddedToken> tokens;
  for (const char *key : tokenRoles)
    if (Component token = config.role(key))
      tokens.push_back(parseAddedToken(token, true));
  for (const char *key : {"additional_special_tokens", "extra_special_tokens"})
    if (Component list = config.role(key); list.json().is_array())
      for (const Component &token : list.items())
        tokens.push_back(parseAddedToken(token, true));
  return tokens;
}

/// Adds what the files beside the vocabulary list, in the order of their ids.
static void addConfiguredTokens(TokenizerPipeline &pipeline,
                                const TokenizerConfig &config) {
  std::vector<AddedToken> special = specialTokensOf(config);
  std::multimap<long, AddedToken> numbered;
  if (Component listed = config.options["added_tokens_decoder"]) {
    for (const auto &[id, entry] : listed.json().items())
      numbered.emplace(std::strtol(id.c_str(), nullptr, 10),
                       parseAddedToken(listed[id], false));
  } else {
    ModelDocument legacy(config.source, "added_tokens.json");
    std::unordered_set<std::string> specialContents;
    for (const AddedToken &token : special)
      specialContents.insert(token.content);
    for (const auto &[content, id] : legacy.root().json().items()) {
      bool isSpecial = specialContents.contains(content);
      numbered.emplace(legacy[content].count(),
                       AddedToken{content, isSpecial, !isSpecial});
    }
  }
  for (const auto &[id, token] : numbered)
    pipeline.add(token);
  for (const AddedToken &token : special)
    pipeline.add(token);
}

static std::optional<TokenId> idOfRole(const TokenizerPipeline &pipeline,
                                       const TokenizerConfig &config,
                                       const std::string &key) {
  Component token = config.role(key);
  return token ? pipeline.find(parseAddedToken(token, true).content)
               : std::nullopt;
}

static std::optional<TokenId> eosIdOfModel(const ModelSource &source) {
  ModelDocument model(source, "config.json");
  Component id = model["eos_token_id"];
  if (id.json().is_array())
    return id.json().empty() ? std::nullopt
                             : std::optional(id.items().front().count());
  return id ? std::optional(id.count()) : std::nullopt;
}

//===----------------------------------------------------------------------===//
// tokenizer.json
//===----------------------------------------------------------------------===//

/// Adds a merge written as `left right`.
static bool addWrittenMerge(Bpe &bpe, std::string_view merge) {
  size_t space = merge.find(' ');
  return std::ranges::count(merge, ' ') == 1 &&
         bpe.addMerge(std::string(merge.substr(0, space)),
                      std::string(merge.substr(space + 1)));
}

static Bpe parseBpe(const Component &model) {
  Bpe bpe(model, model["vocab"]);
  Component merges = model["merges"];
  if (!merges.json().is_array())
    merges.reject("expected a list; only BPE tokenizers are implemented");
  for (const SortedJson &merge : merges.json()) {
    bool isPair = merge.is_array() && merge.size() == 2 &&
                  merge[0].is_string() && merge[1].is_string();
    if (isPair ? bpe.addMerge(merge[0], merge[1])
               : merge.is_string() &&
                     addWrittenMerge(bpe, merge.get<std::string>()))
      continue;
    merges.reject(fmt::format("{} is not two tokens, as \"a b\" or [\"a\", "
                              "\"b\"], that join into one of the vocabulary",
                              abbreviate(merge)));
  }
  return bpe;
}

/// The ids that a post-processor puts before a single text.
static std::vector<TokenId> parseLeadingIds(const Component &postProcessor) {
  std::vector<TokenId> ids;
  for (const Component &processor : postProcessor.flatten("processors")) {
    if (processor.type() == "ByteLevel") // It moves offsets, not ids.
      continue;
    if (processor.type() != "TemplateProcessing")
      processor.rejectType("TemplateProcessing, ByteLevel and Sequence");
    std::vector<TokenId> outer;
    for (const Component &item : processor["single"].items()) {
      if (item["Sequence"])
        break;
      Component token =
          processor["special_tokens"][item["SpecialToken"]["id"].text()];
      if (!token)
        token.reject("the template names this token, which is not defined");
      for (const Component &id : token["ids"].items())
        outer.push_back(id.count());
    }
    ids.insert(ids.begin(), outer.begin(), outer.end());
  }
  return ids;
}

static PipelinePointer loadTokenizerJson(const TokenizerConfig &config) {
  ModelDocument document(config.source, "tokenizer.json");
  auto pipeline = std::make_shared<TokenizerPipeline>(
      document.root(), parseBpe(document["model"]));
  for (const Component &entry : document["added_tokens"].items())
    pipeline->add(parseAddedToken(entry, false));
  addConfiguredTokens(*pipeline, config);
  pipeline->leadingIds = parseLeadingIds(document["post_processor"]);
  return pipeline;
}

//===----------------------------------------------------------------------===//
// vocab.json and merges.txt
//===----------------------------------------------------------------------===//

static SortedJson byteLevelStages(bool addsSpace, bool splits) {
  return {{"pre_tokenizer",
           {{"type", "ByteLevel"},
            {"add_prefix_space", addsSpace},
            {"use_regex", splits}}},
          {"decoder", {{"type", "ByteLevel"}}}};
}

/// These two files don't say how to split text. The tokenizer's class does.
static SortedJson stagesOfClass(const TokenizerConfig &config) {
  ModelDocument model(config.source, "config.json");
  Component named = config.options["tokenizer_class"];
  if (!named)
    named = model["model_type"];
  std::string name = named ? named.text() : "";
  bool addsSpace = config.options["add_prefix_space"].flag(false);
  if (name == "gpt2" || name == "GPT2Tokenizer" || name == "GPT2TokenizerFast")
    return byteLevelStages(addsSpace, true);
  if (name != "qwen2" && name != "qwen3" && name != "Qwen2Tokenizer" &&
      name != "Qwen2TokenizerFast")
    refuse("{}: vocab.json and merges.txt need a tokenizer_class of "
           "GPT2Tokenizer or Qwen2Tokenizer in tokenizer_config.json, but the "
           "files name {}; add the model's tokenizer.json",
           config.source.name(), named ? "'" + name + "'" : "none");

  SortedJson stages = byteLevelStages(addsSpace, false);
  SortedJson split = {{"type", "Split"}};
  split["pattern"]["Regex"] =
      R"((?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N})"
      R"(| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+)";
  stages["normalizer"]["type"] = "NFC";
  stages["pre_tokenizer"] = {
      {"type", "Sequence"},
      {"pretokenizers", SortedJson::array({split, stages["pre_tokenizer"]})}};
  return stages;
}

static void readMerges(Bpe &bpe, const fs::path &path) {
  LineReader reader(path);
  // Even a tokenizer without merges writes its "#version" line.
  if (reader.remaining().empty())
    refuse("{}: is empty; copy or download it again", path.string());
  while (std::optional<std::string_view> line = reader.next()) {
    std::string_view merge = line->substr(0, line->find_last_not_of(" \t") + 1);
    if (!merge.empty() && !merge.starts_with("#version") &&
        !addWrittenMerge(bpe, merge))
      refuse("{}:{}: expected two tokens, parted by a space, that join into "
             "one of vocab.json",
             path.string(), reader.lineNumber());
  }
}

static PipelinePointer loadVocabularyAndMerges(const TokenizerConfig &config) {
  SortedJson stages = stagesOfClass(config);
  Component document(stages, config.source.name());
  Bpe bpe(document["model"], ModelDocument(config.source, "vocab.json").root());
  readMerges(bpe, config.source.require("merges.txt"));
  auto pipeline = std::make_shared<TokenizerPipeline>(document, std::move(bpe));
  addConfiguredTokens(*pipeline, config);

  // Both classes default to this token, for the start and the end.
  pipeline->eosId = pipeline->find(endOfText);
  if (pipeline->eosId)
    pipeline->add({endOfText, true});
  std::optional<TokenId> bosId = idOfRole(*pipeline, config, "bos_token");
  // Of the two, only Qwen2 normalizes, and it has no default start.
  if (!bosId && !stages.contains("normalizer"))
    bosId = pipeline->eosId;
  if (bosId && config.options["add_bos_token"].flag(false))
    pipeline->leadingIds = {*bosId};
  return pipeline;
}

//===----------------------------------------------------------------------===//
// Tokenizer
//===----------------------------------------------------------------------===//

static PipelinePointer loadEitherForm(const TokenizerConfig &config) {
  const ModelSource &source = config.source;
  if (source.find("tokenizer.json"))
    return loadTokenizerJson(config);
  if (source.find("vocab.json"))
    return loadVocabularyAndMerges(config);
  try {
    source.require("tokenizer.json");
  } catch (const InputError &missing) {
    refuse("{}\nA tokenizer is tokenizer.json, or vocab.json with merges.txt. "
           "Set model.tokenizer to a folder or hub id that has one, or to "
           "\"bytes\".",
           missing.what());
  }
  return loadTokenizerJson(config);
}

static void followLlamaClass(TokenizerPipeline &pipeline,
                             const TokenizerConfig &config) {
  Component name = config.options["tokenizer_class"];
  // Other families that name this class get their file as it is, and so does a
  // byte-level file.
  if (!name || !name.text().starts_with("LlamaTokenizer") ||
      !pipeline.bpe.find("\u2581") ||
      ModelDocument(config.source, "config.json")["model_type"].json() !=
          "llama")
    return;
  pipeline.prefixesSpace = false;
  pipeline.prefixesAfterToken = config.options["legacy"].flag(false);
}

Tokenizer Tokenizer::load(const ModelSource &source, bool followsClass) {
  TokenizerConfig config(source);
  PipelinePointer pipeline = loadEitherForm(config);
  // Without this file the end token may be another, so it can't be guessed.
  if (!source.find("tokenizer_config.json"))
    source.requireKnownAbsent("tokenizer_config.json");
  if (followsClass)
    followLlamaClass(*pipeline, config);
  if (std::optional<TokenId> named = idOfRole(*pipeline, config, "eos_token"))
    pipeline->eosId = named;
  if (!pipeline->eosId)
    pipeline->eosId = eosIdOfModel(source);
  if (pipeline->eosId &&
      std::cmp_less(*pipeline->eosId, pipeline->spellings.size()))
    pipeline->namedTokens["eos_token"] = pipeline->spellings[*pipeline->eosId];
  for (const char *key : tokenRoles)
    if (Component token = config.role(key))
      pipeline->namedTokens[key] = parseAddedToken(token, true).content;
  for (const char *name : fileNames)
    if (std::optional<fs::path> path = source.find(name))
      pipeline->files.push_back(*path);
  return Tokenizer(pipeline);
}

Tokenizer Tokenizer::bytes() {
  constexpr TokenId end = 256;
  SortedJson stages = byteLevelStages(false, false);
  SortedJson &vocabulary = stages["model"]["vocab"];
  for (TokenId byte = 0; byte < end; ++byte)
    vocabulary[toByteAlphabet(std::string(1, static_cast<char>(byte)))] = byte;
  vocabulary[endOfText] = end;
  Component document(stages, "the tokenizer 'bytes'");
  auto pipeline = std::make_shared<TokenizerPipeline>(
      document, Bpe(document["model"], document["model"]["vocab"]));
  pipeline->eosId = end;
  pipeline->add({endOfText, true});
  pipeline->namedTokens["eos_token"] = endOfText;
  pipeline->isPlainBytes = true;
  return Tokenizer(pipeline);
}

} // namespace ftc
