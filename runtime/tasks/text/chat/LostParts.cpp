//===- LostParts.cpp - What a template leaves out of a conversation -------===//

#include "runtime/tasks/text/chat/LostParts.h"

#include "runtime/tasks/text/chat/Spellings.h"
#include "support/Regex.h"

namespace ftc {

/// Templates trim and indent, so white space doesn't count.
static size_t countInk(std::string_view text) {
  static const Regex space(R"(\p{White_Space}+)", "white space");
  return space.replaceAll(text, "").size();
}

/// Whether `shown` bytes are all of `text`, but for tags such as `<think>`,
/// which a template may take off and write itself.
static bool isWhole(std::string_view text, size_t shown) {
  static const Regex tag(R"(<[^<>\s]{1,32}>)", "a tag");
  return shown >= countInk(text) || shown >= countInk(tag.replaceAll(text, ""));
}

namespace {
/// How much of each source a rendered text holds.
class Coverage {
public:
  explicit Coverage(const jinja::Text &text) {
    for (const jinja::Text::Run &run : text.runs())
      if (run.origin.source != 0)
        ink[run.origin.source] +=
            countInk(text.bytes().substr(run.begin, run.end - run.begin));
  }

  size_t count(uint32_t source) const {
    auto found = ink.find(source);
    return found == ink.end() ? 0 : found->second;
  }

private:
  std::map<uint32_t, size_t> ink;
};
} // namespace

static size_t countInkOfStrings(const Json &value) {
  if (!value.is_structured())
    return value.is_string() ? countInk(value.get_ref<const std::string &>())
                             : 0;
  size_t ink = 0;
  for (const Json &item : value)
    ink += countInkOfStrings(item);
  return ink;
}

/// A template spells arguments as it likes, but their strings must be there.
static bool showsEveryCall(const Json &calls, size_t message,
                           const Coverage &coverage) {
  for (size_t index = 0; index < calls.size(); ++index) {
    Json function = calls[index].contains("function") ? calls[index]["function"]
                                                      : calls[index];
    size_t least =
        function.is_object()
            ? countInkOfStrings(function["name"]) +
                  countInkOfStrings(parseIfJson(function["arguments"]))
            : 0;
    if (coverage.count(Sources::ofCall(message, index)) <
        std::max<size_t>(least, 1))
      return false;
  }
  return true;
}

std::vector<LostPart> findLostParts(const ChatTemplate &chatTemplate,
                                    const Conversation &conversation,
                                    const jinja::Text &text) {
  Coverage coverage(text);
  std::vector<LostPart> lost;
  if (!conversation.tools.is_null() && coverage.count(Sources::tools) == 0)
    lost.push_back({std::nullopt, "tools"});
  for (size_t index = 0; index < conversation.messages.size(); ++index) {
    const Json &message = conversation.messages[index];
    bool isContext = !conversation.isTrained(index);
    size_t position = 0;
    for (const auto &[field, value] : message.items()) {
      size_t shown = coverage.count(Sources::ofField(index, position++));
      if (field == "role" || field == "weight" || isBlank(value) ||
          isMetadata(message, field))
        continue;
      bool isKept = shown > 0;
      if (field == "tool_calls")
        isKept = showsEveryCall(value, index, coverage);
      else if (value.is_string())
        isKept = isWhole(value.get_ref<const std::string &>(), shown);
      // Numbers and booleans carry no origin.
      else if (!value.is_structured())
        isKept = chatTemplate.mentionsField(field);
      if (isKept)
        continue;
      // Some templates take the text beside a call for reasoning.
      bool isTrimmed =
          field == reasoningField ||
          (field == "content" && (shown > 0 || message.contains("tool_calls")));
      lost.push_back({index, field, isContext && isTrimmed});
    }
  }
  return lost;
}

} // namespace ftc
