//===- Targets.cpp - Gives an input to one of the parsers -----------------===//

#include "test/fuzz/Targets.h"

#include "formats/hub/Hub.h"
#include "formats/hub/Peft.h"
#include "formats/jinja/Template.h"
#include "formats/safetensors/Safetensors.h"
#include "formats/tables/RowReader.h"
#include "formats/tokenizer/Tokenizer.h"
#include "frontends/huggingface/Config.h"
#include "frontends/recipe/Ast.h"
#include "runtime/trainer/checkpoint/Checkpoint.h"
#include "runtime/trainer/checkpoint/Weights.h"
#include "support/settings/Settings.h"

namespace fs = std::filesystem;

namespace ftc {
namespace {
/// Holds the files of the current input.
struct InputFolder {
  InputFolder() {
    std::string name = fs::temp_directory_path() / "ftc-fuzz-XXXXXX";
    if (!mkdtemp(name.data()))
      fail("can't create {}", name);
    path = name;
  }
  InputFolder(const InputFolder &) = delete;
  ~InputFolder() { fs::remove_all(path); }

  fs::path write(const char *name, std::string_view bytes) const {
    // Some file systems sync a file that is overwritten.
    fs::remove(path / name);
    if (!bytes.empty())
      std::ofstream(path / name, std::ios::binary) << bytes;
    return path / name;
  }

  /// Lines of `--` part the input into these files. An empty one is left out.
  void writeParts(std::initializer_list<const char *> names,
                  std::string_view input) const {
    constexpr std::string_view divider = "--\n";
    for (const char *name : names) {
      std::string_view part = input.substr(0, input.find(divider));
      input.remove_prefix(std::min(part.size() + divider.size(), input.size()));
      write(name, part);
    }
  }

  fs::path path;
};
} // namespace

static const InputFolder &getInputFolder() {
  static const InputFolder folder;
  return folder;
}

/// The syntax, and the values of the built-in keys. Tracing needs MLIR.
static void fuzzRecipe(std::string_view input) {
  std::string text = readText(getInputFolder().write("recipe.ftc", input));
  recipe::File file = recipe::parseFile(
      std::make_shared<syntax::Source>(syntax::Source{"recipe.ftc", text}));
  static const Settings builtIn = [] {
    Settings all;
    all.declareCommonKeys();
    all.declareKeysOf(kinds::images);
    all.declareKeysOf(kinds::preference);
    all.declareAll(keys::adapter);
    return all;
  }();
  Settings settings;
  for (const recipe::Section &section : file.sections) {
    for (const syntax::Expr &entry : section.entries) {
      std::string name = section.name.text + "." + entry.text;
      settings.declare(builtIn.contains(name) ? builtIn.getKey(name)
                                              : Key{name});
      settings.assign(name, entry.operands.front(), "/recipes");
    }
  }
  settings.validate();
  settings.resolved();
  settings.listing();
}

static void fuzzTemplate(std::string_view input) {
  // Whoever reads a template has checked this.
  if (findInvalidUtf8(input) != input.npos)
    refuse("the template is not UTF-8");
  static const jinja::Variables variables = [] {
    Json given = parseJson(R"({
      "messages": [{"role": "user", "content": " Caf\u00e9?\n"},
                   {"role": "assistant", "content": "", "tool_calls": [{"a": 1.5}]}],
      "tools": null, "eos_token": "</s>", "add_generation_prompt": true})",
                           "variables");
    jinja::Variables all;
    for (const auto &[name, value] : given.items())
      all[name] = jinja::Value::fromJson(value, {1});
    return all;
  }();
  // A run's own budget would leave little time for other inputs.
  constexpr size_t maxSteps = 20'000;
  jinja::Template parsed(input, "chat_template.jinja");
  parsed.marksGeneration();
  parsed.render(variables, {.tm_mday = 1}, maxSteps);
}

static void fuzzTokenizer(std::string_view input) {
  const InputFolder &folder = getInputFolder();
  folder.writeParts({"tokenizer.json", "tokenizer_config.json", "vocab.json",
                     "merges.txt", "added_tokens.json"},
                    input);
  Tokenizer tokenizer = Tokenizer::load(ModelSource(folder.path));
  constexpr std::string_view text = " ab <s>Ab, 12 \u00e9\u0130\ufb01\n</s>ba ";
  tokenizer.decode(tokenizer.encode(text));
  tokenizer.decode(tokenizer.encode(MarkedText{text, {{4, 7}}, {{2, 9}}}).ids);
}

static void fuzzSafetensors(std::string_view input) {
  for (const StoredTensor &tensor :
       readSafetensors(getInputFolder().write("model.safetensors", input))) {
    tensor.getFloatType();
    hashBytes(tensor.bytes);
  }
}

static void fuzzRows(std::string_view input) {
  if (input.starts_with("PAR1"))
    refuse("Parquet is for Arrow to parse");
  const char *name = input.size() % 2 ? "rows.csv" : "rows";
  DataFile file{name, getInputFolder().write(name, input)};
  std::optional<std::string> encoding;
  if (input.size() % 3)
    encoding = "windows-1252";
  std::unique_ptr<RowReader> reader =
      openRows(file, {{"prompt", "weight"}, encoding});
  // As under `on_error = skip`, the rows after a bad one are read too.
  std::string lastProblem;
  while (std::optional<RowText> text = reader->next()) {
    try {
      Row row(*text, file.name);
      if (row.holdsList("prompt"))
        row.list("prompt", "data.prompt");
      else
        row.text("prompt", "data.prompt");
      if (row.has("weight"))
        row.weight("weight");
    } catch (const InputError &error) {
      lastProblem = error.what();
    }
  }
  if (!lastProblem.empty())
    refuse("{}", lastProblem);
}

/// The files that say what a checkpoint or a model's folder holds.
static void fuzzManifest(std::string_view input) {
  const InputFolder &folder = getInputFolder();
  folder.writeParts({"manifest.json", "config.json", "adapter_config.json",
                     "model.safetensors.index.json"},
                    input);
  Checkpoint checkpoint(folder.path);
  checkpoint.sequence();
  checkpoint.findDamage();
  ModelSource source(folder.path);
  if (std::optional<fs::path> path = source.find("config.json"))
    huggingface::Config(*path).find("rope_parameters.factor");
  PeftConfig::find(source);
  if (source.find("model.safetensors.index.json"))
    findWeightFiles(source);
}

std::string runFuzzTarget(std::string_view target, std::string_view input) {
  static const std::map<std::string_view, void (*)(std::string_view)> targets =
      {{"manifest", fuzzManifest}, {"recipe", fuzzRecipe},
       {"rows", fuzzRows},         {"safetensors", fuzzSafetensors},
       {"template", fuzzTemplate}, {"tokenizer", fuzzTokenizer}};
  if (!targets.contains(target))
    fail("there is no fuzz target '{}'", target);
  try {
    targets.at(target)(input);
  } catch (const InputError &error) {
    return error.what();
  }
  return "";
}

} // namespace ftc

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  static const char *target = std::getenv("FTC_FUZZ_TARGET");
  ftc::runFuzzTarget(target ? target : "", {data, size});
  return 0;
}
