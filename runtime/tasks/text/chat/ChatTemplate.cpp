//===- ChatTemplate.cpp - A run's chat template, and what it is given -----===//

#include "runtime/tasks/text/chat/ChatTemplate.h"

#include "formats/hub/Peft.h"
#include "runtime/tasks/text/DataVersion.h"
#include "runtime/tasks/text/chat/Spellings.h"
#include "support/Error.h"
#include "support/Hash.h"
#include "support/Regex.h"
#include "support/Units.h"

#include <fmt/chrono.h>
#include <strings.h>

namespace fs = std::filesystem;

namespace ftc {

using jinja::Value;

constexpr const char *chatTemplateKey = "data.chat_template";
constexpr const char *namedTemplatesFolder = "additional_chat_templates";

static ChatTemplate::Found readTemplateFile(const fs::path &path) {
  if (strcasecmp(path.extension().c_str(), ".json") == 0)
    return {readJsonObject(path)["chat_template"],
            path.string() + ": chat_template"};
  std::string text = readText(path);
  if (findInvalidUtf8(text) != text.npos)
    refuse("{}: is not valid UTF-8; save the file as UTF-8", path.string());
  return {text, path.string()};
}

std::set<fs::path> findNamedTemplates(const ModelSource &source) {
  std::optional<fs::path> usual = source.find("chat_template.jinja");
  if (!usual)
    return {};
  // Of a model on the hub, this fetches the only one that training uses.
  source.find(fmt::format("{}/tool_use.jinja", namedTemplatesFolder));
  std::set<fs::path> paths;
  std::error_code absent;
  for (const fs::path &path : fs::directory_iterator(
           usual->parent_path() / namedTemplatesFolder, absent))
    if (path.extension() == ".jinja")
      paths.insert(path);
  return paths;
}

static void addNamedTemplates(const ModelSource &source,
                              ChatTemplate::Found &found) {
  std::set<fs::path> paths = findNamedTemplates(source);
  if (paths.empty())
    return;
  Json list = Json::array();
  list.push_back({{"name", "default"}, {"template", found.value}});
  for (const fs::path &path : paths)
    list.push_back({{"name", path.stem().string()},
                    {"template", readTemplateFile(path).value}});
  found.value = std::move(list);
  found.isInFiles = true;
}

static ChatTemplate::Found findTemplateIn(const ModelSource &source) {
  for (const char *name :
       {"chat_template.jinja", "tokenizer_config.json", "chat_template.json"})
    if (std::optional<fs::path> path = source.find(name))
      if (ChatTemplate::Found found = readTemplateFile(*path);
          !found.value.is_null())
        return found;
  return {};
}

static ChatTemplate::Found findTemplateOf(const Settings &settings,
                                          ModelSource model) {
  ChatTemplate::Found found = findTemplateIn(model);
  if (found.value.is_null()) {
    model = findBaseModel(model);
    found = findTemplateIn(model);
  }
  if (!found.value.is_null() && !usesFirstDataVersion(settings))
    addNamedTemplates(model, found);
  return found;
}

static ChatTemplate::Found findNamedTemplate(const Settings &settings) {
  std::string name = settings.getString(chatTemplateKey);
  std::error_code unreadable;
  bool isModel =
      fs::is_directory(name, unreadable) ||
      (isHubId(name) && !name.ends_with(".jinja") && !name.ends_with(".json"));
  ChatTemplate::Found found = isModel
                                  ? findTemplateOf(settings, ModelSource(name))
                                  : readTemplateFile(name);
  if (found.value.is_null())
    settings.reject(chatTemplateKey, name + " holds no chat template");
  return found;
}

static ChatTemplate::Found findTemplate(const Settings &settings) {
  if (settings.hasValue(chatTemplateKey))
    return findNamedTemplate(settings);
  std::optional<std::string> name = settings.findString("model.tokenizer");
  if (!name || name == "bytes")
    name = settings.findString("model.from");
  ChatTemplate::Found found = name
                                  ? findTemplateOf(settings, ModelSource(*name))
                                  : ChatTemplate::Found();
  if (found.value.is_null())
    refuse("{} has no chat template; set data.chat_template to a .jinja file, "
           "or to a model that has one",
           name.value_or("the tokenizer 'bytes'"));
  return found;
}

static std::optional<jinja::Template>
parseVariant(const ChatTemplate::Found &found, std::string_view name) {
  if (found.value.is_string() && name == "default")
    return jinja::Template(found.value.get<std::string>(), found.place);
  for (const Json &entry : found.value)
    if (entry.is_object() && entry.value("name", Json()) == name &&
        entry.value("template", Json()).is_string())
      return jinja::Template(entry["template"].get<std::string>(),
                             fmt::format("{} '{}'", found.place, name));
  return std::nullopt;
}

static std::tm parseDate(const Settings &settings, const std::string &date) {
  std::tm time = {};
  strptime(date.c_str(), "%Y-%m-%d", &time);
  // Fills in the weekday, and moves a day that doesn't exist.
  timegm(&time);
  if (fmt::format("{:%F}", time) != date)
    settings.reject("data.template_date",
                    "data.template_date must be a date such as \"2025-01-31\"");
  return time;
}

static Value convertConstant(const Constant &constant) {
  if (const auto *flag = constant.as<bool>())
    return Value::boolean(*flag);
  if (const auto *integer = constant.as<int64_t>())
    return Value::integer(*integer);
  if (constant.number())
    return Value::real(*constant.number());
  Value::Items items, keys;
  if (const auto *list = constant.as<Constant::List>()) {
    std::ranges::transform(*list, std::back_inserter(items), convertConstant);
    return {jinja::Kind::List, std::move(items)};
  }
  if (const auto *map = constant.as<Constant::Map>()) {
    for (const auto &[name, value] : *map) {
      keys.push_back(Value::string(name));
      items.push_back(convertConstant(value));
    }
    return {jinja::Kind::Dict, std::move(items), std::move(keys)};
  }
  return constant.as<Word>() && constant.text() == "none"
             ? Value::none()
             : Value::string(constant.text().value_or(constant.str()));
}

ChatTemplate::ChatTemplate(const Settings &settings, const Tokenizer &tokenizer)
    : tokenizer(tokenizer), found(findTemplate(settings)),
      isNamedByRecipe(settings.hasValue(chatTemplateKey)),
      usual(parseVariant(found, "default")),
      forTools(parseVariant(found, "tool_use")),
      variables{{"documents", Value::none()}},
      date(settings.findString("data.template_date").value_or(formatToday())),
      now(parseDate(settings, date)),
      isFirstVersion(usesFirstDataVersion(settings)) {
  if (!usual)
    refuse("{}: expected a template, or a list with one named 'default'",
           found.place);
  addVariables(settings);
  std::string text = found.value.dump();
  for (std::string_view name :
       Regex(R"((?<=[.'"])\w+)", "a field's name").findAll(text))
    fieldNames.emplace(name);
  hasThinkTags = text.find("think>") != text.npos;
  for (const char *name : reasoningNames)
    if (!isFirstVersion && reasoningName.empty() && mentionsField(name))
      reasoningName = name;
  learnCalls();
}

bool ChatTemplate::mentionsField(std::string_view name) const {
  return fieldNames.contains(name);
}

void ChatTemplate::placeReasoning(Conversation &conversation) const {
  if (isFirstVersion || !reasoningName.empty() || !hasThinkTags)
    return;
  for (Json &message : conversation.messages) {
    Json reasoning = message.value(reasoningField, Json()),
         content = message.value("content", Json());
    if (message["role"] != "assistant" || !reasoning.is_string() ||
        isBlank(reasoning))
      continue;
    message.erase(reasoningField);
    message["content"] =
        fmt::format("<think>\n{}\n</think>\n\n{}", reasoning.get<std::string>(),
                    content.is_string() ? content.get<std::string>() : "");
  }
}

void ChatTemplate::addVariables(const Settings &settings) {
  for (const auto &[role, token] : tokenizer.namedTokens())
    variables[role] = Value::string(token);
  constexpr const char *key = "data.template_variables";
  if (!settings.hasValue(key))
    return;
  Constant given = settings.get(key);
  for (const auto &[name, value] : *given.as<Constant::Map>()) {
    if (found.value.dump().find(name) == std::string::npos)
      settings.reject(key, fmt::format("the template in {} never reads '{}'",
                                       found.place, name));
    variables[name] = convertConstant(value);
  }
}

const jinja::Template &
ChatTemplate::choose(const Conversation &conversation) const {
  return forTools && !conversation.tools.is_null() ? *forTools : *usual;
}

/// Empty if the template refuses it.
std::string ChatTemplate::renderCall(const Json &content,
                                     const Json &arguments) const {
  Conversation probe{
      {makeMessage("user", "text"), makeMessage("assistant", "")}};
  probe.messages[1]["content"] = content;
  probe.messages[1]["tool_calls"].push_back(
      {{"id", "123456789"},
       {"type", "function"},
       {"function", {{"name", "probed"}, {"arguments", arguments}}}});
  try {
    return std::string(render(probe, 2, false).bytes());
  } catch (const InputError &) {
    return "";
  }
}

void ChatTemplate::learnCalls() {
  std::string text = R"({"a": "b"})";
  Json object = Json::parse(text), content = "";
  auto writesCall = [&](const Json &beside) {
    return (renderCall(beside, text) + renderCall(beside, object))
               .find("probed") != std::string::npos;
  };
  if (!isFirstVersion && !writesCall(content) && writesCall(nullptr)) {
    needsNullContent = true;
    content = nullptr;
  }
  std::string ofText = renderCall(content, text),
              ofObject = renderCall(content, object);
  // Most templates would quote text once more, or fail on it.
  bool printsText = ofText.find(text) != text.npos;
  // Python prints an object with single quotes, which is no JSON.
  bool printsObject =
      !ofObject.empty() && ofObject.find("{'a': 'b'}") == text.npos;
  if (printsText && (isFirstVersion || ofText == ofObject))
    arguments = Arguments::AsGiven;
  else
    arguments =
        printsText && !printsObject ? Arguments::Text : Arguments::Object;
}

/// With the spaces of Python's `json.dumps`.
static std::string spellAsJson(const Json &value) {
  static const jinja::Template toJson("{{ value | tojson }}", "tojson");
  return std::string(
      toJson.render({{"value", Value::fromJson(value)}}, {}).bytes());
}

Value ChatTemplate::convertCalls(const Json &calls, size_t index) const {
  Value::Items items;
  for (Json call : calls) {
    Json &function = call.contains("function") ? call["function"] : call;
    if (function.contains("arguments")) {
      Json &given = function["arguments"];
      if (arguments == Arguments::Object)
        given = parseIfJson(given);
      else if (arguments == Arguments::Text && !given.is_string())
        given = spellAsJson(given);
    }
    items.push_back(
        Value::fromJson(call, {Sources::ofCall(index, items.size())}));
  }
  return {jinja::Kind::List, std::move(items)};
}

Value ChatTemplate::convertMessage(const Json &message, size_t index) const {
  Value::Items items, keys;
  for (const auto &[name, value] : message.items()) {
    jinja::Origin origin{Sources::ofField(index, keys.size())};
    if (name == "tool_calls")
      items.push_back(convertCalls(value, index));
    else if (name == "content" && needsNullContent && isBlank(value) &&
             !message.value("tool_calls", Json()).empty())
      items.push_back(Value::none());
    // A role is part of a turn's header, not of what was said.
    else
      items.push_back(
          Value::fromJson(value, name == "role" ? jinja::Origin() : origin));
    bool isRenamed = name == reasoningField && !reasoningName.empty();
    keys.emplace_back(jinja::Text(isRenamed ? reasoningName : name, origin));
  }
  return {jinja::Kind::Dict, std::move(items), std::move(keys)};
}

jinja::Text ChatTemplate::render(const Conversation &conversation, size_t count,
                                 bool addsGenerationPrompt) const {
  jinja::Variables all = variables;
  try {
    for (const auto &[name, value] : conversation.variables.items())
      all[name] = Value::fromJson(value, {Sources::tools});
    Value::Items messages;
    for (size_t index = 0; index < count; ++index)
      messages.push_back(convertMessage(conversation.messages[index], index));
    all["messages"] = {jinja::Kind::List, std::move(messages)};
    all["tools"] = Value::fromJson(conversation.tools, {Sources::tools});
  } catch (const jinja::Problem &problem) {
    refuse("the conversation is too large: {}", problem.what());
  }
  all["add_generation_prompt"] = Value::boolean(addsGenerationPrompt);
  return choose(conversation).render(all, now);
}

Json ChatTemplate::identify() const {
  std::string text = found.value.dump();
  Json identity = {{"source", found.place}, {"hash", hashBytes(text)}};
  if (text.find("strftime_now") != text.npos)
    identity["date"] = date;
  return identity;
}

std::map<std::string, std::string> ChatTemplate::getExportedFiles() const {
  std::map<std::string, std::string> files;
  if (found.isInFiles)
    for (const Json &entry : found.value)
      files[entry["name"] == "default"
                ? "chat_template.jinja"
                : fmt::format("{}/{}.jinja", namedTemplatesFolder,
                              entry["name"].get<std::string>())] =
          entry["template"];
  if (!isNamedByRecipe && !tokenizer.files().empty())
    return files;
  // Whichever of these a reader prefers, it must not find the old template.
  for (const fs::path &path : tokenizer.files()) {
    std::string name = path.filename();
    if (name == "tokenizer_config.json" || name == "chat_template.json") {
      Json config = readJsonObject(path);
      config["chat_template"] = found.value;
      files[name] = config.dump(2) + "\n";
    }
  }
  bool hasOldFile = std::ranges::count(
      tokenizer.files(), fs::path("chat_template.jinja"), &fs::path::filename);
  if (found.value.is_string())
    files["chat_template.jinja"] = found.value;
  else if (hasOldFile || files.empty())
    for (const Json &entry : found.value)
      if (entry.is_object() && entry.value("name", Json()) == "default")
        files["chat_template.jinja"] = entry["template"];
  return files;
}

} // namespace ftc
