//===- Chat.cpp - Rows that are conversations -----------------------------===//

#include "runtime/tasks/text/Chat.h"

#include "runtime/tasks/text/StopIds.h"
#include "runtime/tasks/text/chat/Spellings.h"
#include "support/Error.h"
#include "support/Unicode.h"
#include "support/settings/Settings.h"

namespace ftc {

ChatEncoder::ChatEncoder(const Settings &settings, const Tokenizer &tokenizer,
                         Columns columns)
    : settings(settings), tokenizer(tokenizer), columns(std::move(columns)),
      unusedParts(settings), chatTemplate(settings, tokenizer),
      stopIds(readStopIds(settings, tokenizer)),
      replyFinder(chatTemplate, tokenizer, stopIds,
                  this->columns.isFirstVersion),
      trainsEnds(settings.getBool("data.append_eos")) {
  if (!this->columns.isFirstVersion)
    findReplyTokens();
  std::vector<TokenId> ids =
      tokenizer.encode(MarkedText{replyFinder.getEndOfTurn()}).ids;
  if (ids.size() != 1 || !tokenizer.isSpecial(ids[0]))
    return;
  endOfTurnId = ids[0];
  if (!std::ranges::count(stopIds, ids[0]))
    stopIds.push_back(ids[0]);
}

/// A model may write any special token but those that begin or end a turn or a
/// text, with which a reply could pass for several.
void ChatEncoder::findReplyTokens() {
  std::string frame = replyFinder.getFrame() + tokenizer.decode(stopIds);
  for (const auto &[role, token] : tokenizer.namedTokens())
    frame += token;
  for (TokenId id = 0; std::cmp_less(id, tokenizer.size()); ++id)
    if (tokenizer.isSpecial(id))
      if (std::string token = tokenizer.decode({&id, 1});
          frame.find(token) == frame.npos)
        replyTokens.push_back(token);
}

MarkedTokens ChatEncoder::tokenize(const Conversation &conversation,
                                   const jinja::Text &text,
                                   std::vector<ByteRange> trained) const {
  MarkedText marked{.text = text.bytes(), .marked = std::move(trained)};
  for (const jinja::Text::Run &run : text.runs()) {
    if (run.origin.source == 0)
      continue;
    int64_t message = Sources::messageOf(run.origin.source);
    bool isReply =
        message >= 0 && conversation.messages[message]["role"] == "assistant";
    std::map<size_t, size_t> tokens;
    std::string_view bytes = text.bytes().substr(0, run.end);
    for (const std::string &token :
         isReply ? std::span(replyTokens) : std::span<const std::string>())
      for (size_t at = bytes.find(token, run.begin); at != bytes.npos;
           at = bytes.find(token, at + token.size()))
        tokens[at] = at + token.size();
    size_t begin = run.begin;
    for (auto [tokenBegin, tokenEnd] : tokens)
      marked.literal.push_back({std::exchange(begin, tokenEnd), tokenBegin});
    marked.literal.push_back({begin, run.end});
  }
  return tokenizer.encode(marked);
}

Conversation ChatEncoder::readConversation(const Row &row) const {
  std::string column = columns.choose(row, "data.messages");
  std::string response = columns.choose(row, "data.response");
  bool hasMessages = row.has(column) || !row.hasColumn(response);
  Conversation conversation = completeConversation(
      row, columns,
      hasMessages ? readMessages(row, columns, column, "data.messages", "")
                  : readPromptMessages(row, columns));
  std::vector<Json> &messages = conversation.messages;
  // Messages that await an answer are the prompt of the row's response.
  if (!hasMessages ||
      (row.has(response) && !unusedParts.allows(response) &&
       !messages.empty() && messages.back()["role"] != "assistant")) {
    // Alpaca's history is trained, and a prompt of messages is not.
    if (hasMessages || !row.has("history"))
      conversation.firstTrained = messages.size();
    for (Json &message :
         readMessages(row, columns, response, "data.response", "assistant"))
      messages.push_back(std::move(message));
  }
  unusedParts.requireRepeated(row, response, messages);
  if (!columns.hasPromptTemplate())
    unusedParts.requireRepeated(row, columns.choose(row, "data.prompt"),
                                messages);
  return conversation;
}

/// A reply under a name that nothing knows would pass for context.
void ChatEncoder::checkRoles(const Row &row,
                             const Conversation &conversation) const {
  for (size_t index = 0; index < conversation.messages.size(); ++index) {
    std::string role = conversation.messages[index]["role"];
    if (!isUsualRole(role) && !chatTemplate.mentionsField(role) &&
        !unusedParts.allows(role))
      row.reject(fmt::format(
          "message {0} has the role \"{1}\", which the chat template doesn't "
          "know; "
          "call it user or assistant, or keep such turns as context by adding "
          "\"{1}\" to data.allow_unused",
          index + 1, role));
  }
}

/// Some templates cut the reasoning even from the last turn, since they only
/// ever made prompts. The model writes it right after the generation prompt.
void ChatEncoder::restoreThought(const Conversation &conversation,
                                 Rendered &rendered) const {
  constexpr std::string_view opening = "<think>", closing = "</think>";
  size_t last = conversation.messages.size() - 1;
  const Json &message = conversation.messages[last];
  auto lost = std::ranges::find_if(rendered.lost, [&](const LostPart &part) {
    return part.message == last && part.field == "content";
  });
  if (lost == rendered.lost.end() || !conversation.isTrained(last) ||
      rendered.replies.ranges.size() != 1 || columns.isFirstVersion)
    return;
  std::string_view content = message["content"].get_ref<const std::string &>();
  size_t end = content.rfind(closing);
  jinja::Text text = chatTemplate.render(conversation, last, true);
  std::string_view prompt = stripRight(text.bytes());
  if (end == content.npos || prompt.ends_with(closing))
    return;

  std::string_view answer = stripLeft(content.substr(end + closing.size())),
                   thought = content.substr(0, content.size() - answer.size());
  if (prompt.ends_with(opening) && stripLeft(thought).starts_with(opening))
    thought = stripLeft(stripLeft(thought).substr(opening.size()));
  ByteRange &reply = rendered.replies.ranges.front();
  std::string_view rest = stripLeft(rendered.text.bytes().substr(reply.begin));
  if (rest.find(stripRight(answer)) == rest.npos)
    return;
  size_t start = text.size(), untrained = rendered.text.size() - reply.end;
  text.append(thought, {Sources::ofField(last, 0)});
  text.append(rendered.text.slice(rest));
  reply = {start, text.size() - untrained};
  rendered.text = std::move(text);
  rendered.lost.erase(lost);
}

ChatEncoder::Rendered
ChatEncoder::render(const Row &row, const Conversation &conversation) const {
  checkRoles(row, conversation);
  Rendered result;
  try {
    result.text =
        chatTemplate.render(conversation, conversation.messages.size(), false);
    result.replies = replyFinder.find(conversation, result.text, trainsEnds);
    result.lost = findLostParts(chatTemplate, conversation, result.text);
    restoreThought(conversation, result);
  } catch (const InputError &error) {
    row.reject(error.what());
  }
  return result;
}

[[noreturn]] static void rejectLostPart(const Row &row, const LostPart &part) {
  std::string problem =
      !part.message
          ? "the chat template leaves out the tools"
          : fmt::format("the chat template leaves out {}the field {} "
                        "of message {}",
                        part.field == "content" ? "some or all of " : "",
                        abbreviate(part.field), *part.message + 1);
  UnusedParts::reject(row, part.field, problem,
                      "set data.chat_template to one that writes it");
}

void ChatEncoder::checkLostParts(const Row &row,
                                 std::span<const LostPart> lost) const {
  for (const LostPart &part : lost)
    if (!part.isTrimmedContext && !unusedParts.allows(part.field))
      rejectLostPart(row, part);
}

EncodedRow ChatEncoder::finish(const Row &row, const Conversation &conversation,
                               Rendered rendered) const {
  checkLostParts(row, rendered.lost);
  MarkedTokens tokens =
      tokenize(conversation, rendered.text, std::move(rendered.replies.ranges));
  EncodedRow result{.ids = std::move(tokens.ids),
                    .trained = std::move(tokens.marked),
                    .prompt = conversation.findPrompt()};
  if (const Json &first = conversation.messages.front();
      first["role"] == "system" && first.value("content", Json()).is_string())
    result.system = first["content"];
  if (rendered.replies.isLastOpen && trainsEnds && tokenizer.eosId()) {
    result.ids.push_back(*tokenizer.eosId());
    result.trained.push_back(true);
  }
  if (!result.trained.empty())
    result.trained[0] = false;
  if (tokens.keptSpecialAsText)
    result.notes.emplace_back("with a special token kept as text");
  if (!rendered.lost.empty())
    result.notes.emplace_back("with a part that the template leaves out");
  if (!endOfTurnId && !replyFinder.getEndOfTurn().empty())
    result.notes.emplace_back("with turns that end in no special token");
  return result;
}

EncodedRow ChatEncoder::encode(const Row &row,
                               Conversation conversation) const {
  chatTemplate.placeReasoning(conversation);
  return finish(row, conversation, render(row, conversation));
}

/// A template may cut a reply once another follows, as Qwen3's cuts reasoning.
/// Such a reply ends an example of its own, and is context in the others.
std::vector<EncodedRow>
ChatEncoder::encodeReplies(const Row &row, Conversation conversation) const {
  chatTemplate.placeReasoning(conversation);
  Rendered whole = render(row, conversation);
  std::set<size_t> cut;
  for (const LostPart &part : whole.lost)
    if (part.message && conversation.isTrained(*part.message) &&
        !unusedParts.allows(part.field))
      cut.insert(*part.message);
  if (cut.empty())
    return {finish(row, conversation, std::move(whole))};

  std::vector<EncodedRow> examples;
  for (size_t index : cut) {
    Conversation start = conversation;
    start.messages.resize(index + 1);
    start.firstTrained = index;
    examples.push_back(finish(row, start, render(row, start)));
    examples.back().notes.emplace_back("split off to keep a reply whole");
  }
  conversation.untrained.merge(cut);
  EncodedRow rest = finish(row, conversation, render(row, conversation));
  if (std::ranges::count(rest.trained, 1))
    examples.push_back(std::move(rest));
  return examples;
}

EncodedRow ChatEncoder::encode(const Row &row) const {
  Conversation conversation = readConversation(row);
  double weight = columns.readWeight(row);
  if (conversation.messages.empty())
    return EncodedRow::dropped(droppedAsEmpty);
  // A blank reply would teach the model to stop at once.
  for (size_t index = 0; index < conversation.messages.size(); ++index)
    if (!columns.isFirstVersion && conversation.isTrained(index) &&
        saysNothing(conversation.messages[index]))
      conversation.untrained.insert(index);
  std::vector<EncodedRow> examples = encodeReplies(row, conversation);
  if (std::ranges::none_of(conversation.messages, [](const Json &message) {
        return message["role"] == "assistant";
      }))
    return EncodedRow::dropped("dropped with no assistant message");

  bool hasBlankReply = !conversation.untrained.empty();
  if (hasBlankReply && !std::ranges::count(examples.front().trained, 1))
    return EncodedRow::dropped(droppedAsEmpty);
  if (hasBlankReply)
    examples.back().notes.emplace_back(
        "with a blank reply that is not trained");
  for (EncodedRow &example : examples) {
    example.weight = weight;
    if (!columns.isFirstVersion &&
        row.wasRead(columns.choose(row, "data.prompt")) &&
        isBlank(example.prompt))
      example.notes.emplace_back(withBlankPrompt);
  }
  EncodedRow first = std::move(examples.front());
  first.others.assign(examples.begin() + 1, examples.end());
  return first;
}

std::vector<TokenId> ChatEncoder::encodePrompt(std::string_view text,
                                               std::string_view system) const {
  if (size_t bad = findInvalidUtf8(text); bad != text.npos)
    refuse("the prompt is not valid UTF-8 at byte {}", bad + 1);
  Conversation conversation;
  if (!system.empty())
    conversation.messages.push_back(makeMessage("system", system));
  conversation.messages.push_back(makeMessage("user", text));
  return tokenize(conversation,
                  chatTemplate.render(conversation,
                                      conversation.messages.size(), true),
                  {})
      .ids;
}

std::vector<TokenId> ChatEncoder::encodeRequest(const Row &row,
                                                std::string_view system) const {
  std::string column =
      row.has("messages") ? "messages" : columns.choose(row, "data.messages");
  Conversation conversation = completeConversation(
      row, columns, readMessages(row, columns, column, "data.messages", ""));
  std::vector<Json> &messages = conversation.messages;
  if (messages.empty() || messages.back()["role"] == "assistant")
    row.reject("there is nothing to answer; end with a message from the user "
               "or a tool");
  if (!system.empty() && messages.front()["role"] != "system")
    messages.insert(messages.begin(), makeMessage("system", system));
  conversation.firstTrained = messages.size();
  chatTemplate.placeReasoning(conversation);
  jinja::Text text;
  try {
    text = chatTemplate.render(conversation, messages.size(), true);
  } catch (const InputError &error) {
    row.reject(error.what());
  }
  checkLostParts(row, findLostParts(chatTemplate, conversation, text));
  return tokenize(conversation, text, {}).ids;
}

Json ChatEncoder::identify() const {
  Json identity = chatTemplate.identify();
  identity["stop_ids"] = stopIds;
  return {{"data.chat_template", identity}};
}

std::map<std::string, std::string> ChatEncoder::getExportedFiles() const {
  std::map<std::string, std::string> files = chatTemplate.getExportedFiles();
  // Other programs must stop where the model has learned to.
  Json config = readGenerationConfig(settings);
  std::vector<TokenId> known = listStopIds(config);
  if (known.empty() && tokenizer.eosId())
    known.push_back(*tokenizer.eosId());
  if (endOfTurnId && !std::ranges::count(known, *endOfTurnId)) {
    config["eos_token_id"] = stopIds;
    files["generation_config.json"] = config.dump(2) + "\n";
  }
  return files;
}

} // namespace ftc
