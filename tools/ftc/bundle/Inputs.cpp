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
#include "support/Glob.h"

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
  std::vector<fs::path> listCompanions(const fs::path &set) const;
  void copyData();

  const Settings &settings;
  Json &document;
  fs::path bundle;
  /// For images: the only files that are copied out of a folder.
  std::optional<std::set<fs::path>> used;
};
} // namespace

/// Follows links, and leaves out hidden files.
void InputCopier::copy(const fs::path &from, const fs::path &to) const {
  if (fs::equivalent(from, bundle))
    return;
  if (!fs::is_directory(from)) {
    if (!fs::is_regular_file(from))
      refuse("--bundle: {} is not a file that can be copied; save it as one",
             from.string());
    createFolders((bundle / to).parent_path());
    fs::copy_file(from, bundle / to, fs::copy_options::skip_existing);
    return;
  }
  createFolders(bundle / to);
  if (used) {
    for (const fs::path &file : *used)
      if (fs::path inside = file.lexically_relative(from);
          *inside.begin() != "..")
        copy(file, to / inside);
    return;
  }
  for (const fs::directory_entry &entry : fs::directory_iterator(from))
    if (fs::path name = entry.path().filename();
        !name.native().starts_with('.') && entry.exists())
      copy(entry, to / name);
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
    value = std::format("env({}, {})", call[1].str(), value);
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

/// The folders beside a set of images that reading it may need.
std::vector<fs::path> InputCopier::listCompanions(const fs::path &set) const {
  fs::path parent = set.parent_path();
  if (!fs::is_directory(set) && !settings.hasValue("data.root"))
    return {parent / "images", parent / "masks"};
  if (set.filename() == "images")
    return {parent / "masks"};
  if (parent.filename() == "images")
    return {parent.parent_path() / "masks" / set.filename()};
  return {};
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

void InputCopier::copyData() {
  bool hasImages = document.contains("images");
  // A name in the bundle keeps its place among the others, as layouts of images
  // depend on that. One from the hub stands under its address.
  std::map<std::string, std::vector<fs::path>> named;
  std::map<fs::path, fs::path> sources;
  const std::array<std::string, 3> keys{"data.root", "data.train", "data.eval"};
  for (const std::string &key : keys) {
    if (!settings.hasValue(key) || settings.isNumber(key))
      continue;
    for (const std::string &item : settings.getStrings(key)) {
      std::map<std::string, fs::path> found;
      if (item.starts_with("hf://"))
        for (const auto &[address, path] : fetchDatasetFiles(item))
          found["/" + address.substr(strlen("hf://"))] = path;
      else if (fs::exists(item))
        found[item] = item;
      else
        for (const std::string &path : findMatchingFiles(item))
          found[path] = path;
      for (const auto &[name, path] : found) {
        named[key].emplace_back(name);
        sources[name] = path;
      }
      // Such a name may stand for a list or a folder in the root.
      if (found.empty() && key != "data.root" && settings.hasValue("data.root"))
        named[key].emplace_back(item);
      else if (found.empty())
        settings.reject(
            key, std::format("there is no {} to put in the bundle", item));
      else if (hasImages && key != "data.root")
        for (const fs::path &companion : listCompanions(item))
          if (fs::exists(companion))
            sources[companion] = companion;
    }
  }

  std::set<fs::path> all;
  for (const auto &[name, path] : sources)
    all.insert(name);
  for (const auto &[key, names] : named)
    all.insert(names.begin(), names.end());
  fs::path common = findCommonFolder(all);
  auto placeOf = [&](const fs::path &name) {
    return "data" / name.lexically_relative(common);
  };
  if (hasImages)
    used = listImageFiles(settings);
  for (const auto &[name, path] : sources)
    copy(path, placeOf(name));
  for (auto &[key, names] : named) {
    std::ranges::transform(names, names.begin(), placeOf);
    redirect(key, names);
  }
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
  copier.copyData();
  return document;
}

} // namespace ftc
