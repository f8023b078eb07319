//===- TextFormat.cpp - How text enters and leaves a model ----------------===//

#include "runtime/tasks/text/TextFormat.h"

#include "runtime/tasks/text/Columns.h"
#include "runtime/tasks/text/StopIds.h"
#include "runtime/tasks/text/chat/Spellings.h"
#include "runtime/tasks/text/generation/Prompts.h"
#include "support/Console.h"
#include "support/Hash.h"

using namespace ftc;

TextFormat::TextFormat(const Settings &settings, const Json &recipe,
                       Tokenization given,
                       const std::optional<Prompting> &prompting)
    : settings(settings), recipe(recipe), tokenization(std::move(given)),
      prompting(prompting.value_or(
          Prompting{tokenization.encoder->usesChatTemplate()})) {}

Json TextFormat::identifyInputs() const {
  Json inputs = tokenization.encoder->identify();
  Hasher hasher;
  for (const std::filesystem::path &file : tokenization.tokenizer.files())
    hasher.update(hashFile(file));
  inputs["model.tokenizer"] = {
      {"source", settings.findString("model.tokenizer")
                     .value_or(settings.findString("model.from").value_or(""))},
      {"hash", hasher.hex()}};
  return inputs;
}

std::map<std::string, std::string> TextFormat::getExportedFiles() const {
  auto files = tokenization.encoder->getExportedFiles();
  for (const std::filesystem::path &path : tokenization.tokenizer.files())
    files.try_emplace(path.filename(), readBytes(path));
  if (auto path = findGenerationConfig(settings))
    files.try_emplace(path->filename(), readBytes(*path));
  prompting.addTo(files);
  alignEndToken(files, settings, tokenization.tokenizer);
  return files;
}

void TextFormat::generate(Device &device, const PromptOptions &options) const {
  Settings framing = settings;
  if (framing.contains("data.as_chat"))
    framing.set(fmt::format("data.as_chat={}", prompting.usesTemplate));
  std::unique_ptr<RowEncoder> encoder =
      tokenization.createEncoder(framing, tokenization.tokenizer);
  Columns columns(framing);

  std::string system = options.system.value_or("");
  if (findInvalidUtf8(system) != system.npos)
    refuse("--system is not UTF-8");
  if (!options.system && !options.areMessages && !prompting.system.empty()) {
    system = prompting.system;
    say("system  {}, as in most training rows; --system gives another",
        Json(system).dump());
  }
  const std::string origin = options.prompts.empty() ? "stdin" : "prompt";
  auto encode = [&](const std::string &prompt, size_t number) {
    if (options.areMessages)
      return encoder->encodeRequest(Row({prompt, number}, origin), system);
    if (prompt.starts_with('{') && parseIfJson(prompt).contains("messages"))
      refuse("prompt {} is JSON with messages; give --messages to answer those",
             number);
    return encoder->encodePrompt(columns.fillTemplate(prompt), system);
  };
  answerPrompts(device, Generator(settings, recipe, tokenization), encode,
                options);
}
