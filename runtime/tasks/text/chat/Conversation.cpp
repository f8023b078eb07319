//===- Conversation.cpp - Messages, from the layouts that people have -----===//

#include "runtime/tasks/text/chat/Conversation.h"

#include "runtime/tasks/text/chat/Spellings.h"
#include "support/Error.h"

namespace ftc {

bool Conversation::isTrained(size_t index) const {
  const Json &message = messages[index];
  return index >= firstTrained && message["role"] == "assistant" &&
         !untrained.contains(index) && message.value("weight", Json(1)) != 0;
}

std::string Conversation::findPrompt() const {
  for (const Json &message : messages)
    if (message["role"] == "user" && message.contains("content"))
      return message["content"].is_string() ? message["content"] : "";
  return "";
}

Json makeMessage(std::string_view role, std::string_view content) {
  return {{"role", role}, {"content", content}};
}

bool saysNothing(const Json &message) {
  return std::ranges::all_of(
      std::array{"content", "tool_calls", reasoningField},
      [&](const char *name) { return isBlank(message.value(name, Json())); });
}

static std::string readRole(const Json &given) {
  std::string role = given.is_string() ? given.get<std::string>() : "";
  // A role counts as the template's text, so it must not spell a special token.
  if (role.empty() || !std::ranges::all_of(role, [](uint8_t c) {
        return std::isalnum(c) || c == '_' || c == '-' || c == ' ';
      }))
    refuse("has the role {}; give it one such as \"user\" or \"assistant\"",
           abbreviate(given));
  return respellRole(role, /*isFirstVersion=*/true);
}

/// ShareGPT writes calls as JSON in a message of their own.
static Json convertFunctionCall(const Json &content) {
  Json calls = parseIfJson(content), message = makeMessage("assistant", "");
  for (const Json &call : calls.is_array() ? calls : Json::array({calls})) {
    if (!call.contains("name"))
      refuse("is a function_call, so it must be JSON with a name and "
             "arguments, not {}",
             abbreviate(content));
    message["tool_calls"].push_back({{"type", "function"}, {"function", call}});
  }
  return message;
}

static std::string joinTextParts(const Json &parts) {
  std::string text;
  for (const Json &part : parts) {
    if (!part.contains("text") || !part["text"].is_string())
      refuse("has a part that isn't text: {}", abbreviate(part));
    text += part["text"].get_ref<const std::string &>();
  }
  return text;
}

static void checkMessage(const Json &message) {
  if (Json calls = message.value("tool_calls", Json::array());
      !calls.is_array())
    refuse("must have a list as its tool_calls, not {}", abbreviate(calls));
  Json content = message.value("content", Json());
  if (!content.is_string() &&
      !(content.is_null() ? message.contains("tool_calls")
                          : message["role"] == "tool"))
    refuse("must have text in its field 'content', not {}; fill it in, or "
           "remove the message",
           abbreviate(content));
  if (Json weight = message.value("weight", Json(1));
      weight != 0 && weight != 1)
    refuse("has the weight {}; a message's is 0 or 1, and only a row's can be "
           "another",
           abbreviate(weight));
}

static Json normalizeMessage(const Json &given) {
  if (!given.is_object())
    refuse("must be an object with a role and content, not {}",
           abbreviate(given));
  Json message = Json::object();
  for (const auto &[name, value] : given.items()) {
    // A table gives every message every field, and templates ask which it has.
    if (!value.is_null() || (name == "content" && !message.contains(name)))
      message[name == "from"    ? "role"
              : name == "value" ? "content"
                                : name] = value;
  }
  message["role"] = readRole(message["role"]);
  if (message["role"] == "function_call")
    message.update(convertFunctionCall(message["content"]));
  if (message.contains("tool_calls"))
    message["tool_calls"] = parseIfJson(message["tool_calls"]);
  if (message["role"] != "tool" && message.value("content", Json()).is_array())
    message["content"] = joinTextParts(message["content"]);
  checkMessage(message);
  return message;
}

/// One message, which a table's cell spells in JSON.
static std::optional<Json> findSingleMessage(const Row &row,
                                             const std::string &column) {
  const Json *value = row.find(column);
  if (!value)
    return std::nullopt;
  Json message = row.isFromTable() ? parseIfJson(*value) : *value;
  bool isMessage = value->is_object() ||
                   (message.contains("role") && message.contains("content")) ||
                   (message.contains("from") && message.contains("value"));
  return isMessage ? std::optional<Json>(std::in_place, std::move(message))
                   : std::nullopt;
}

bool holdsMessages(const Row &row, const std::string &column) {
  return row.holdsList(column) || findSingleMessage(row, column);
}

std::vector<Json> readMessages(const Row &row, const Columns &columns,
                               const std::string &column, std::string_view key,
                               std::string_view role) {
  if (!role.empty() && !holdsMessages(row, column))
    return std::vector(1, makeMessage(role, row.text(column, key)));
  std::optional<Json> single = findSingleMessage(row, column);
  std::vector<Json> messages;
  size_t number = 0;
  row.field(column, key);
  for (const Json &given :
       single ? Json::array({*single}) : row.list(column, key)) {
    try {
      ++number;
      for (const Json &message : columns.isFirstVersion ? std::vector(1, given)
                                                        : respellMessage(given))
        messages.push_back(normalizeMessage(message));
    } catch (const InputError &error) {
      row.reject(
          fmt::format("message {} of '{}' {}", number, column, error.what()));
    }
  }
  return messages;
}

std::vector<Json> readHistory(const Row &row) {
  std::vector<Json> messages;
  for (const Json &turn :
       row.has("history") ? row.list("history", "") : Json::array()) {
    if (!turn.is_array() || turn.size() != 2 ||
        !std::ranges::all_of(turn, &Json::is_string))
      row.reject("the column 'history' must hold pairs of a prompt and its "
                 "response, not " +
                 abbreviate(turn));
    messages.push_back(makeMessage("user", turn[0].get<std::string>()));
    messages.push_back(makeMessage("assistant", turn[1].get<std::string>()));
  }
  return messages;
}

std::vector<Json> readPromptMessages(const Row &row, const Columns &columns) {
  std::string column = columns.choose(row, "data.prompt");
  if (!columns.hasPromptTemplate() && holdsMessages(row, column))
    return readMessages(row, columns, column, "data.prompt", "user");
  std::vector<Json> messages = readHistory(row);
  messages.push_back(makeMessage("user", columns.readPrompt(row)));
  return messages;
}

/// The column of `data.system` or `data.tools`, unless it is empty. Only one of
/// the usual name may be missing, so that a mistyped one is noticed.
static std::optional<std::string> findOptionalColumn(const Row &row,
                                                     const Columns &columns,
                                                     std::string_view key) {
  std::string column = columns.choose(row, key);
  if (column.empty())
    return std::nullopt;
  if (key != "data." + column && !row.hasColumn(column))
    row.field(column, key);
  return row.has(column) && *row.find(column) != Json("")
             ? std::optional(column)
             : std::nullopt;
}

static Json readTools(const Row &row, const Columns &columns,
                      const std::string &column) {
  Json tools;
  for (const Json &given : row.list(column, "data.tools")) {
    Json tool = parseIfJson(given);
    if (!tool.is_object())
      row.reject("a tool must be an object, not " + abbreviate(tool));
    // ShareGPT and OpenAI's older layout lack the wrapper that templates
    // expect.
    bool isBare = (row.has("conversations") || column == "functions") &&
                  !tool.contains("function");
    std::vector<Json> functions =
        columns.isFirstVersion ? std::vector<Json>() : findForeignSchemas(tool);
    if (functions.empty() && isBare)
      functions.push_back(tool);
    else if (functions.empty())
      tools.push_back(tool);
    for (const Json &function : functions)
      tools.push_back({{"type", "function"}, {"function", function}});
  }
  return tools;
}

/// Anthropic, Bedrock and Gemini may give it as a list of text parts.
static std::string readSystem(const Row &row, const std::string &column) {
  const Json &value = row.field(column, "data.system");
  const Json &parts = value.contains("parts") ? value["parts"] : value;
  if (!parts.is_array())
    return row.text(column, "data.system");
  try {
    return joinTextParts(parts);
  } catch (const InputError &error) {
    row.reject(fmt::format("the column '{}' {}", column, error.what()));
  }
}

Conversation completeConversation(const Row &row, const Columns &columns,
                                  std::vector<Json> messages) {
  if (auto column = findOptionalColumn(row, columns, "data.system")) {
    if (messages.empty() || messages.front()["role"] != "system")
      messages.insert(messages.begin(),
                      makeMessage("system", readSystem(row, *column)));
    // A copy of the first message loses nothing, so it counts as read.
    else if (messages.front()["content"] == *row.find(*column))
      row.field(*column, "data.system");
  }
  Conversation conversation{std::move(messages)};
  if (auto column = findOptionalColumn(row, columns, "data.tools"))
    conversation.tools = readTools(row, columns, *column);
  if (row.has("chat_template_kwargs")) {
    Json variables = parseIfJson(row.field("chat_template_kwargs", ""));
    if (!variables.is_object())
      row.reject("the column 'chat_template_kwargs' must be an object, not " +
                 abbreviate(variables));
    for (const auto &[name, value] : variables.items())
      if (!value.is_null())
        conversation.variables[name] = value;
  }
  return conversation;
}

} // namespace ftc
