//===- Prompting.cpp - Whether a model is prompted through its template ---===//

#include "runtime/tasks/text/Prompting.h"

#include "support/Json.h"

namespace ftc {

constexpr const char *usesTemplateField = "uses_chat_template";

bool isPromptedPlainly(const Tokenizer &tokenizer) {
  return std::ranges::any_of(
      tokenizer.files(), [](const std::filesystem::path &path) {
        return path.filename() == promptingFile &&
               readJsonObject(path)[usesTemplateField] == false;
      });
}

void recordPrompting(bool usesTemplate,
                     std::map<std::string, std::string> &files) {
  files.erase(promptingFile);
  auto config = files.find("tokenizer_config.json");
  bool hasTemplate =
      files.contains("chat_template.jinja") ||
      files.contains("chat_template.json") ||
      (config != files.end() &&
       config->second.find("\"chat_template\"") != std::string::npos);
  if (hasTemplate && !usesTemplate)
    files[promptingFile] = Json{{usesTemplateField, false}}.dump(2) + "\n";
}

} // namespace ftc
