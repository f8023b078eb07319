//===- ChatTemplate.cpp - A run's chat template, and what it is given -----===//

#include "runtime/data/chat/ChatTemplate.h"

#include "support/Error.h"
#include "support/Hash.h"
#include "support/Peft.h"
#include "support/settings/Settings.h"

#include <strings.h>

namespace fs = std::filesystem;

namespace ftc {

using jinja::Value;

constexpr const char *chatTemplateKey = "data.chat_template";

static ChatTemplate::Found readTemplateFile(const fs::path &path) {
  if (strcasecmp(path.extension().c_str(), ".json") == 0)
    return {readJsonObject(path)["chat_template"],
            path.string() + ": chat_template"};
  std::string text = readText(path);
  if (findInvalidUtf8(text) != text.npos)
    refuse("{}: is not valid UTF-8; save the file as UTF-8", path.string());
  return {text, path.string()};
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

static ChatTemplate::Found findTemplateOf(const ModelSource &model) {
  ChatTemplate::Found found = findTemplateIn(model);
  return found.value.is_null() ? findTemplateIn(findBaseModel(model)) : found;
}

static ChatTemplate::Found findNamedTemplate(const Settings &settings) {
  std::string name = settings.getString(chatTemplateKey);
  std::error_code unreadable;
  bool isModel = fs::is_directory(name, unreadable) ||
                 (ModelSource::isHubId(name) && !name.ends_with(".jinja") &&
                  !name.ends_with(".json"));
  ChatTemplate::Found found =
      isModel ? findTemplateOf(ModelSource(name)) : readTemplateFile(name);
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
  ChatTemplate::Found found =
      name ? findTemplateOf(ModelSource(*name)) : ChatTemplate::Found();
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
                             std::format("{} '{}'", found.place, name));
  return std::nullopt;
}

static std::string formatDate(const std::tm &time) {
  return std::format("{:04}-{:02}-{:02}", time.tm_year + 1900, time.tm_mon + 1,
                     time.tm_mday);
}

std::string formatToday() {
  std::time_t seconds = std::time(nullptr);
  std::tm local;
  return formatDate(*localtime_r(&seconds, &local));
}

static std::tm parseDate(const Settings &settings, const std::string &date) {
  std::tm time = {};
  strptime(date.c_str(), "%Y-%m-%d", &time);
  // Fills in the weekday, and moves a day that doesn't exist.
  timegm(&time);
  if (formatDate(time) != date)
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
      now(parseDate(settings, date)) {
  if (!usual)
    refuse("{}: expected a template, or a list with one named 'default'",
           found.place);
  addVariables(settings);
  parsesArguments = !printsTextArguments();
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
      settings.reject(key, std::format("the template in {} never reads '{}'",
                                       found.place, name));
    variables[name] = convertConstant(value);
  }
}

const jinja::Template &
ChatTemplate::choose(const Conversation &conversation) const {
  return forTools && !conversation.tools.is_null() ? *forTools : *usual;
}

/// Most templates would quote such arguments once more, or fail on them.
bool ChatTemplate::printsTextArguments() const {
  std::string arguments = R"({"a": "b"})";
  Conversation probe{
      {makeMessage("user", "text"), makeMessage("assistant", "")}};
  probe.messages[1]["tool_calls"].push_back(
      {{"id", "123456789"},
       {"type", "function"},
       {"function", {{"name", "f"}, {"arguments", arguments}}}});
  try {
    return render(probe, 2, false).bytes().find(arguments) != arguments.npos;
  } catch (const InputError &) {
    return false;
  }
}

Value ChatTemplate::convertMessage(const Json &message, size_t index) const {
  Value::Items items, keys;
  for (const auto &[name, value] : message.items()) {
    bool isCalls = name == "tool_calls";
    uint32_t source =
        isCalls ? Sources::ofToolCalls(index) : Sources::ofMessage(index);
    // A role is part of a turn's header, not of what was said.
    jinja::Origin origin{name == "role" ? 0 : source};
    items.push_back(isCalls && parsesArguments
                        ? Value::fromJson(parseCallArguments(value), origin)
                        : Value::fromJson(value, origin));
    keys.emplace_back(jinja::Text(name, {source}));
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
