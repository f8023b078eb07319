//===- Inputs.cpp - The models and the data of a bundle -------------------===//

#include "tools/ftc/bundle/Inputs.h"

#include "formats/hub/Peft.h"
#include "formats/tokenizer/Tokenizer.h"
#include "runtime/tasks/images/ImageFormat.h"
#include "runtime/tasks/images/Pairs.h"
#include "runtime/trainer/checkpoint/Weights.h"
#include "runtime/trainer/session/BundledPaths.h"
#include "support/Console.h"
#include "support/Error.h"
#include "support/Files.h"

#include "runtime/tasks/text/DataFiles.h"
#include "runtime/tasks/text/chat/ChatTemplate.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Regex.h"

namespace fs = std::filesystem;

namespace ftc {

namespace {
/// The paths that it gives and takes as copies are relative to the bundle.
struct InputCopier {
  void copy(const fs::path &from, const fs::path &to) const;
  void copyModel(const std::string &name, const fs::path &to,
                 bool withWeights) const;
  void redirect(const std::string &key, const std::vector<fs::path> &copies);

  void copyModels();
  void copyText();
  void copyImages();

  const Settings &settings;
  Json &document;
  fs::path bundle;
};
} // namespace

void InputCopier::copy(const fs::path &from, const fs::path &to) const {
  if (!fs::is_regular_file(from))
    refuse("--bundle: {} is not a file that can be copied; save it as one",
           from.string());
  createFolders((bundle / to).parent_path());
  fs::copy_file(from, bundle / to, fs::copy_options::skip_existing);
}

/// The images and masks of both sets, and the lists that name them.
static std::set<fs::path> listImageFiles(const Settings &settings) {
  std::set<fs::path> files;
  Splits splits = findPairs(settings);
  for (const PairSet &set : {splits.train, splits.eval.value_or(PairSet())}) {
    files.insert(set.source);
    for (const Pair &pair : set.pairs)
      files.insert({pair.image, pair.mask});
  }
  std::erase_if(
      files, [](const fs::path &file) { return !fs::is_regular_file(file); });
  return files;
}

/// A model's folder often holds its weights several times, in other formats.
void InputCopier::copyModel(const std::string &name, const fs::path &to,
                            bool withWeights) const {
  ModelSource source(name);
  createFolders(bundle / to);
  auto copyIfPresent = [&](const std::string &file) {
    if (std::optional<fs::path> path = source.find(file))
      copy(*path, to / file);
  };
  for (const char *file :
       {"config.json", "generation_config.json", PeftConfig::fileName,
        PeftConfig::baseRecordName, ImageFormat::fileName})
    copyIfPresent(file);
  std::ranges::for_each(Tokenizer::fileNames, copyIfPresent);
  for (const fs::path &path : findNamedTemplates(source))
    copy(path, to / path.parent_path().filename() / path.filename());
  if (PeftConfig::find(source))
    say("warning: {} is an adapter, and its base is not in the bundle; the "
        "model that `export --merge` writes needs none",
        name);
  if (!withWeights)
    return;
  std::vector<fs::path> weights = findWeightFiles(source);
  constexpr const char *indexName = "model.safetensors.index.json";
  if (source.find("model.safetensors") || !source.find(indexName))
    return copy(weights[0], to / weights[0].filename());
  copyIfPresent(indexName);
  Json index = readJsonObject(source.require(indexName));
  for (const Json &shard : index["weight_map"])
    copyIfPresent(shard);
}

void InputCopier::redirect(const std::string &key,
                           const std::vector<fs::path> &copies) {
  Json &row = document["settings"][key];
  std::vector<std::string> quoted, anchored;
  for (const fs::path &path : copies) {
    quoted.push_back(quoteString(path.string()));
    anchored.push_back(std::string(bundleMark) + path.string());
  }
  bool isList = copies.size() > 1;
  std::string value = isList ? "[" + llvm::join(quoted, ", ") + "]" : quoted[0];

  std::string before = row["expression"];
  llvm::SmallVector<llvm::StringRef> call;
  if (!isList &&
      llvm::Regex(R"(^env\( *("[^"]*") *,[^()]*\)$)").match(before, &call))
    value = fmt::format("env({}, {})", call[1].str(), value);
  else if (llvm::Regex(R"(env\( *")").match(before))
    say("note: {} is the bundle's copy, whatever the environment says", key);
  row["expression"] = value;
  row["folder"] = bundleMark;
  if (row.contains("compiled"))
    row["compiled"] = isList ? Json(anchored) : Json(anchored[0]);
}

void InputCopier::copyModels() {
  bool isPretrained = settings.getString("model.init") != "random";
  for (auto [key, withWeights] : {std::pair("model.from", isPretrained),
                                  {"model.tokenizer", false},
                                  {"loss.reference", true},
                                  {"data.chat_template", false}}) {
    std::optional<std::string> name = settings.findString(key);
    if (!name || name == "bytes")
      continue;
    fs::path to = fs::path("models") / key;
    if (fs::is_regular_file(*name))
      copy(*name, to /= fs::path(*name).filename());
    else
      copyModel(*name, to, withWeights);
    redirect(key, {to});
  }
  if (!isPretrained || settings.hasValue("model.from"))
    return;
  for (const auto &[layer, name] : document["pretrained_layers"].items()) {
    fs::path to = fs::path("models") / layer;
    copyModel(name, to, /*withWeights=*/true);
    name = std::string(bundleMark) + to.string();
  }
}

/// The deepest folder that holds them all.
static fs::path findCommonFolder(const std::set<fs::path> &paths) {
  fs::path common = paths.empty() ? "/" : paths.begin()->parent_path();
  for (const fs::path &path : paths)
    while (common.has_relative_path() &&
           *path.lexically_relative(common).begin() == "..")
      common = common.parent_path();
  return common;
}

/// A file keeps its place among the others, so that none hides another of its
/// name and layouts of images hold.
static fs::path getPlace(const fs::path &path, const fs::path &common) {
  return "data" / path.lexically_relative(common);
}

static bool namesFiles(const Settings &settings, const std::string &key) {
  return settings.hasValue(key) && !settings.isNumber(key);
}

void InputCopier::copyText() {
  std::map<std::string, std::vector<DataFile>> sets;
  std::set<fs::path> names;
  for (const char *key : {"data.train", "data.eval"}) {
    if (!namesFiles(settings, key))
      continue;
    sets[key] = findDataFiles(settings, key);
    // One from the hub stands under its address.
    for (DataFile &file : sets[key]) {
      if (file.name.starts_with("hf://"))
        file.name.erase(0, strlen("hf:/"));
      names.insert(file.name);
    }
  }
  fs::path common = findCommonFolder(names);
  for (const auto &[key, files] : sets) {
    std::vector<fs::path> copies;
    for (const DataFile &file : files)
      copy(file.path, copies.emplace_back(getPlace(file.name, common)));
    redirect(key, copies);
  }
}

void InputCopier::copyImages() {
  std::set<fs::path> files = listImageFiles(settings), names = files;
  std::map<std::string, fs::path> named;
  for (const char *key : {"data.root", "data.train", "data.eval"})
    if (namesFiles(settings, key))
      names.insert(named[key] = settings.getPath(key));
  fs::path common = findCommonFolder(names);
  for (const fs::path &file : files)
    copy(file, getPlace(file, common));
  for (const auto &[key, path] : named)
    redirect(key, {getPlace(path, common)});
}

Json copyInputs(const Settings &settings, Json document,
                const fs::path &bundle) {
  // A name that is compiled in must mean the same where its folder is absent.
  for (const auto &[key, row] : document["settings"].items())
    if (settings.getKey(key).type == KeyType::ModelSource &&
        row.value("compiled", Json()).is_string() &&
        row["compiled"].get<std::string>().starts_with('/'))
      row["expression"] = quoteString(row["compiled"].get<std::string>());
  InputCopier copier{settings, document, bundle};
  copier.copyModels();
  document.contains("images") ? copier.copyImages() : copier.copyText();
  return document;
}

} // namespace ftc
