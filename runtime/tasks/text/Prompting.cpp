//===- Prompting.cpp - How a model was prompted in training ---------------===//

#include "runtime/tasks/text/Prompting.h"

namespace ftc {

Prompting Prompting::fromJson(Json json) {
  const Json system = json["system_prompt"];
  return {json["uses_chat_template"] != false,
          system.is_string() ? system.get<std::string>() : ""};
}

Json Prompting::toJson() const {
  Json json = {{"uses_chat_template", usesTemplate}};
  if (!system.empty())
    json["system_prompt"] = system;
  return json;
}

void Prompting::addTo(std::map<std::string, std::string> &files) const {
  files.erase(fileName);
  auto config = files.find("tokenizer_config.json");
  bool hasTemplate =
      files.contains("chat_template.jinja") ||
      files.contains("chat_template.json") ||
      (config != files.end() &&
       config->second.find("\"chat_template\"") != std::string::npos);
  if ((hasTemplate && !usesTemplate) || !system.empty())
    files[fileName] = toJson().dump(2) + "\n";
}

bool isPromptedPlainly(const Tokenizer &tokenizer) {
  return std::ranges::any_of(
      tokenizer.files(), [](const std::filesystem::path &path) {
        return path.filename() == Prompting::fileName &&
               !Prompting::fromJson(readJsonObject(path)).usesTemplate;
      });
}

} // namespace ftc
