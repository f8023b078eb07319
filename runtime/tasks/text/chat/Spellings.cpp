//===- Spellings.cpp - Other tools' ways to write a message ---------------===//

#include "runtime/tasks/text/chat/Spellings.h"

#include "formats/tables/Rows.h"
#include "support/Error.h"
#include "support/Text.h"

namespace ftc {

Json parseIfJson(const Json &value) {
  if (!value.is_string())
    return value;
  try {
    Json parsed = parseJson(value.get_ref<const std::string &>(), "");
    return parsed.is_structured() ? parsed : value;
  } catch (const InputError &) {
    return value;
  }
}

/// Moves the first of `others` that is filled to `name`, unless that is filled.
/// A copy of it goes too.
static void renameField(Json &message, const char *name,
                        std::span<const char *const> others) {
  for (std::string_view other : others) {
    Json value = message.value(other, Json()),
         present = message.value(name, Json());
    if (other == name || value.is_null() ||
        (!isBlank(present) && present != value))
      continue;
    message.erase(other);
    message[name] = std::move(value);
  }
}

std::string respellRole(const std::string &role, bool isFirstVersion) {
  struct Spelling {
    std::string_view name, role;
    bool isShareGpts = false;
  };
  constexpr Spelling spellings[] = {{"human", "user", true},
                                    {"prompter", "user"},
                                    {"gpt", "assistant", true},
                                    {"chatgpt", "assistant", true},
                                    {"bing", "assistant", true},
                                    {"bard", "assistant", true},
                                    {"bot", "assistant", true},
                                    {"model", "assistant"},
                                    {"ai", "assistant"},
                                    {"chatbot", "assistant"},
                                    {"agent", "assistant"},
                                    {"observation", "tool", true},
                                    {"function_response", "tool", true},
                                    {"function", "tool"},
                                    {"tool_response", "tool"},
                                    {"tool_result", "tool"},
                                    {"tool_call", "function_call"},
                                    {"function_call", "function_call"}};
  std::string name = isFirstVersion ? role : lowerAscii(role);
  for (const Spelling &known : spellings)
    if (known.name == name && (known.isShareGpts || !isFirstVersion))
      return std::string(known.role);
  return isUsualRole(name) ? name : role;
}

bool isUsualRole(std::string_view role) {
  return std::ranges::count(
      std::array<std::string_view, 6>{"system", "developer", "user",
                                      "assistant", "tool", "ipython"},
      role);
}

/// Gives the message what its part or call has besides the `known` fields, so
/// that this too must reach the tokens.
static void raiseOtherFields(const Json &inner,
                             std::initializer_list<std::string_view> known,
                             Json &message) {
  if (!inner.is_object())
    return;
  for (const auto &[name, value] : inner.items())
    if (!std::ranges::count(known, name) && !isBlank(value) &&
        !isMetadata(message, name) && isBlank(message.value(name, Json())))
      message[name] = value;
}

static void respellCalls(Json &message) {
  Json calls = parseIfJson(message["tool_calls"]);
  if (!calls.is_array())
    return;
  for (Json &call : calls) {
    Json &function = call.contains("function") ? call["function"] : call;
    if (!function.is_object())
      continue;
    renameField(function, "arguments",
                std::array{"input", "args", "parameters"});
    for (const Json *each : {&call, &function})
      raiseOtherFields(*each, {"type", "function", "name", "arguments"},
                       message);
  }
  message["tool_calls"] = std::move(calls);
}

static void addCall(Json &message, Json function) {
  if (!function.contains("name"))
    refuse("has a call with no name: {}", abbreviate(function));
  Json call = {{"type", "function"}};
  if (function.contains("id"))
    call["id"] = function["id"];
  function.erase("id");
  function.erase("type");
  call["function"] = std::move(function);
  Json calls = parseIfJson(message.value("tool_calls", Json()));
  if (!calls.is_array() && !isBlank(calls))
    refuse("must have a list as its tool_calls, not {}", abbreviate(calls));
  message["tool_calls"] = calls.is_array() ? calls : Json::array();
  message["tool_calls"].push_back(std::move(call));
}

/// Null unless the part has text under one of the usual names.
static Json findText(const Json &part) {
  if (!part.is_object())
    return part.is_string() ? part : Json();
  for (const char *name : {"text", "value", "content", "thinking"})
    if (part.value(name, Json()).is_string())
      return part[name];
  return nullptr;
}

static std::string getType(const Json &part) {
  // Gemini tells its parts apart by their fields.
  if (part.contains("functionCall"))
    return "functionCall";
  if (part.contains("thought") && part["thought"] == true)
    return "reasoning";
  Json type = part.is_object() ? part.value("type", Json()) : Json();
  return type.is_string() ? type.get<std::string>() : "text";
}

static bool isTextPart(const Json &part) {
  return getType(part).ends_with("text") && !findText(part).is_null();
}

/// Each of these says whether the turn is trained.
static void respellWeight(Json &message) {
  for (std::string_view name :
       {"weight", "loss", "train", "training", "trainable", "loss_weight",
        "loss_mask", "loss_scale", "step_loss_mask", "masked"}) {
    Json value = message.value(name, Json());
    std::optional<bool> flag = readBoolean(value);
    if (value == 0 || value == 1)
      flag = value == 1;
    if (!flag)
      continue;
    message.erase(name);
    if (*flag == (name == "masked"))
      message["weight"] = 0;
  }
}

/// Sorts a list of parts into text, reasoning and calls.
static void respellParts(Json &message) {
  Json parts = message["content"];
  // A tool may return any list.
  if (message["role"] == "tool" &&
      (parts.empty() || !std::ranges::all_of(parts, [](const Json &part) {
         return part.contains("type") && isTextPart(part);
       })))
    return;
  std::string content, reasoning;
  size_t untrained = 0;
  for (Json &part : parts) {
    if (part.is_object()) {
      respellWeight(part);
      untrained += part.value("weight", Json()) == 0 && part.erase("weight");
    }
    std::string type = getType(part);
    Json text = findText(part);
    if (!text.is_null() || type == "functionCall")
      raiseOtherFields(part,
                       {"type", "text", "value", "content", "thinking",
                        "thought", "functionCall"},
                       message);
    if (type == "tool_call" || type == "tool_use")
      addCall(message, text.is_null() ? part : parseIfJson(text));
    else if (type == "functionCall")
      addCall(message, part[type]);
    else if (isTextPart(part))
      content += text.get<std::string>();
    else if ((type == "reasoning" || type == "thinking") && !text.is_null())
      reasoning += text.get<std::string>();
    else
      refuse("has a part that isn't text: {}", abbreviate(part));
  }
  if (untrained > 0 && untrained == parts.size())
    message["weight"] = 0;
  else if (untrained > 0 && message["role"] == "assistant")
    refuse("marks only some of its parts as not to be trained; a message is "
           "trained whole or not at all, so split it");
  message["content"] = content;
  if (reasoning.empty())
    return;
  if (!isBlank(message.value(reasoningField, Json())))
    refuse("has reasoning both as a part and as a field; keep one");
  message[reasoningField] = reasoning;
}

/// Anthropic and Gemini put the results of calls among a user's parts.
static std::vector<Json> takeResults(Json &parts) {
  std::vector<Json> results;
  Json others = Json::array();
  for (Json &part : parts) {
    bool isGeminis = part.contains("functionResponse") &&
                     part["functionResponse"].is_object();
    if (!isGeminis && getType(part) != "tool_result") {
      others.push_back(std::move(part));
      continue;
    }
    Json &result =
        results.emplace_back(isGeminis ? part["functionResponse"] : part);
    result.erase("type");
    if (result.value("is_error", Json()) == false)
      result.erase("is_error");
    result["role"] = "tool";
    renameField(result, "tool_call_id", std::array{"tool_use_id", "id"});
    renameField(result, "content", std::array{"response"});
    if (result["content"].is_array())
      respellParts(result);
    else if (result["content"].is_object())
      result["content"] = result["content"].dump();
  }
  parts = std::move(others);
  return results;
}

std::vector<Json> findForeignSchemas(Json tool) {
  renameField(tool, "functionDeclarations",
              std::array{"function_declarations"});
  if (Json list = tool.value("functionDeclarations", Json()); list.is_array())
    return list.get<std::vector<Json>>();
  if (!tool.contains("input_schema"))
    return {};
  renameField(tool, "parameters", std::array{"input_schema"});
  return std::vector(1, tool);
}

std::vector<Json> respellMessage(Json message) {
  if (!message.is_object())
    return std::vector(1, message);
  renameField(message, "role",
              std::array{"from", "speaker", "sender", "author"});
  if (message.value("role", Json()).is_string())
    message["role"] = respellRole(message["role"], /*isFirstVersion=*/false);
  renameField(message, "content",
              std::array{"value", "text", "message", "parts", "refusal"});
  renameField(message, reasoningField, reasoningNames);
  std::vector<Json> messages;
  if (message.value("content", Json()).is_array()) {
    if (message["role"] == "user")
      messages = takeResults(message["content"]);
    if (!messages.empty() && message["content"].empty())
      return messages;
    respellParts(message);
  }
  if (Json call = message.value("function_call", Json()); !isBlank(call)) {
    message.erase("function_call");
    addCall(message, parseIfJson(call));
  }
  if (message.contains("tool_calls"))
    respellCalls(message);
  respellWeight(message);
  messages.push_back(std::move(message));
  return messages;
}

bool isMetadata(const Json &message, std::string_view field) {
  constexpr std::string_view names[] = {"id",
                                        "uuid",
                                        "index",
                                        "timestamp",
                                        "time",
                                        "date",
                                        "created",
                                        "create_time",
                                        "model",
                                        "metadata",
                                        "usage",
                                        "logprobs",
                                        "finish_reason",
                                        "stop_reason",
                                        "lang",
                                        "language",
                                        "num_tokens",
                                        "token_count",
                                        "annotations",
                                        "signature",
                                        "thoughtSignature",
                                        "thought_signature",
                                        "cache_control"};
  // A tool's name repeats its call's, but a speaker's is part of the talk.
  return std::ranges::count(names, field) || field.ends_with("_id") ||
         field.ends_with("_at") ||
         (field == "name" && message["role"] == "tool");
}

} // namespace ftc
