//===- Preference.cpp - Rows of a prompt, a better answer and a worse one -===//

#include "runtime/tasks/pairs/Preference.h"

#include "runtime/tasks/text/Prompting.h"
#include "runtime/tasks/text/chat/Spellings.h"
#include "support/Error.h"
#include "support/Regex.h"
#include "support/Text.h"
#include "support/Unicode.h"
#include "support/settings/Settings.h"

namespace ftc {

constexpr std::array answerKeys = {"data.chosen", "data.rejected"};

PreferenceEncoder::PreferenceEncoder(const Settings &settings,
                                     const Tokenizer &tokenizer)
    : tokenizer(tokenizer), plain(settings, tokenizer), unusedParts(settings),
      rendersText(settings.hasValue("data.as_chat")
                      ? settings.getBool("data.as_chat")
                      : settings.hasValue("data.chat_template")),
      namesPrompt(settings.isSetByUser("data.prompt")),
      sharesPrompt(settings.getBool("data.share_prompt")),
      hasOwnSeparator(settings.isSetByUser("data.separator")),
      choosesFraming(!settings.hasValue("data.as_chat") &&
                     !plain.columns.isFirstVersion) {
  try {
    chat.emplace(settings, tokenizer, plain.columns);
  } catch (const InputError &error) {
    if (rendersText || settings.hasValue("data.chat_template") ||
        settings.hasValue("data.template_variables"))
      throw;
    whyNoChat = error.what();
  }
  // A separator or a prompt template asks for plain text.
  rendersText |= chat && choosesFraming && !hasOwnSeparator &&
                 !plain.columns.hasPromptTemplate() &&
                 !isPromptedPlainly(tokenizer);
}

static size_t findFirstTrained(const EncodedRow &row) {
  return std::ranges::find(row.trained, 1) - row.trained.begin();
}

EncodedRow PreferenceEncoder::join(EncodedRow chosen, EncodedRow rejected,
                                   Both<bool> startsTrained) const {
  size_t start = std::min(findFirstTrained(chosen), findFirstTrained(rejected));
  size_t common =
      std::ranges::mismatch(chosen.ids, rejected.ids).in1 - chosen.ids.begin();
  for (EncodedRow *side : {&chosen, &rejected}) {
    size_t first = findFirstTrained(*side);
    if (first == side->ids.size())
      return EncodedRow::dropped("dropped with no trained token");
    // One answer may merge with the prompt's last token. Both must then be
    // scored from there, or their probabilities are of different things.
    if (start <= common && startsTrained[side == &rejected])
      std::ranges::fill(std::span(side->trained).subspan(start, first - start),
                        1);
  }
  if (chosen.ids == rejected.ids)
    return EncodedRow::dropped("dropped as identical");

  EncodedRow pair = std::move(chosen);
  pair.fork = pair.ids.size();
  pair.shared = sharesPrompt ? std::min(start, common) : 0;
  auto appendOwnPart = [&](auto &to, const auto &from) {
    to.insert(to.end(), from.begin() + pair.shared, from.end());
  };
  appendOwnPart(pair.ids, rejected.ids);
  appendOwnPart(pair.trained, rejected.trained);
  for (const std::string &note : rejected.notes)
    if (!std::ranges::count(pair.notes, note))
      pair.notes.push_back(note);
  return pair;
}

size_t PreferenceEncoder::measure(const EncodedRow &row) const {
  return std::max(row.fork, row.shared + row.ids.size() - row.fork);
}

void PreferenceEncoder::truncate(EncodedRow &row, size_t length) const {
  EncodedRow chosen = row, rejected;
  auto takeRejected = [&](auto &to, auto &from) {
    to.assign(from.begin(), from.begin() + row.shared);
    to.insert(to.end(), from.begin() + row.fork, from.end());
    to.resize(std::min(to.size(), length));
    from.resize(std::min(row.fork, length));
  };
  takeRejected(rejected.ids, chosen.ids);
  takeRejected(rejected.trained, chosen.trained);
  row = join(std::move(chosen), std::move(rejected), {false, false});
  if (row.dropReason == "dropped as identical")
    row.dropReason += " once truncated";
}

/// Whether each answer is a text that starts with the prompt.
bool PreferenceEncoder::holdsTranscripts(
    const Row &row, const Both<std::string> &answers) const {
  const Columns &columns = plain.columns;
  return !columns.isFirstVersion && !columns.hasPromptTemplate() &&
         !namesPrompt && !row.hasColumn(columns.choose(row, "data.prompt")) &&
         !row.has(columns.choose(row, "data.messages")) &&
         !holdsMessages(row, answers[0]) && !holdsMessages(row, answers[1]);
}

/// Anthropic's layout: paragraphs that start with `Human:` or `Assistant:`.
static const Regex &getSpeakerPattern() {
  static const Regex speaker(R"((?:\A\s*|\n\n)(Human|Assistant):)",
                             "a speaker");
  return speaker;
}

/// Empty unless it starts with a speaker.
static std::vector<Json> parseTranscript(std::string_view text) {
  std::vector<Regex::Match> turns = getSpeakerPattern().captureAll(text);
  std::vector<Json> messages;
  if (turns.empty() || turns[0].whole.data() != text.data())
    return messages;
  for (size_t turn = 0; turn < turns.size(); ++turn)
    messages.push_back(makeMessage(
        turns[turn].captured == "Human" ? "user" : "assistant",
        trimSpace({turns[turn].whole.end(), turn + 1 < turns.size()
                                                ? turns[turn + 1].whole.begin()
                                                : text.end()})));
  return messages;
}

/// The prompt is what both texts start with, up to its last speaker.
EncodedRow
PreferenceEncoder::encodeTranscripts(const Row &row,
                                     const Both<std::string> &answers) const {
  std::string_view chosen = row.text(answers[0], answerKeys[0]),
                   rejected = row.text(answers[1], answerKeys[1]);
  Both<std::vector<Json>> sides = {parseTranscript(chosen),
                                   parseTranscript(rejected)};
  if (rendersText && !sides[0].empty() && !sides[1].empty())
    return encodeConversations(row, std::move(sides));
  std::string_view common(chosen.begin(),
                          std::ranges::mismatch(chosen, rejected).in1);
  common = common.substr(0, findInvalidUtf8(common));
  std::vector<Regex::Match> turns = getSpeakerPattern().captureAll(common);
  // Without speakers, nothing tells a prompt from words that answers share.
  if (turns.empty())
    row.reject("there is no column 'prompt', and the answers don't start with "
               "the same turn of \"Human:\"; name the prompt's column in "
               "data.prompt");
  size_t end = turns.back().whole.end() - common.begin();
  if (isBlank(chosen.substr(end)) || isBlank(rejected.substr(end)))
    return EncodedRow::dropped(droppedAsEmpty);
  std::string prompt(common.substr(0, end));
  return join(plain.encode(prompt, "", chosen.substr(end)),
              plain.encode(prompt, "", rejected.substr(end)));
}

EncodedRow
PreferenceEncoder::encodeTexts(const Row &row,
                               const Both<std::string> &answers) const {
  std::string prompt = plain.columns.readPrompt(row);
  std::string_view chosen = row.text(answers[0], answerKeys[0]),
                   rejected = row.text(answers[1], answerKeys[1]);
  if (stripLeft(prompt).empty() || stripLeft(chosen).empty() ||
      stripLeft(rejected).empty())
    return EncodedRow::dropped(droppedAsEmpty);
  checkOtherColumns(row, std::array{makeMessage("user", prompt),
                                    makeMessage("assistant", chosen)});
  return join(plain.encode(prompt, plain.separator, chosen),
              plain.encode(prompt, plain.separator, rejected));
}

/// Strings that have their speakers in them would get a second frame from the
/// template. Nothing if the row's have none.
std::optional<EncodedRow>
PreferenceEncoder::encodeFramed(const Row &row,
                                const Both<std::string> &answers) const {
  std::string column = plain.columns.choose(row, "data.prompt");
  if (!rendersText || !choosesFraming || plain.columns.hasPromptTemplate() ||
      std::ranges::any_of(std::array{column, answers[0], answers[1]},
                          [&](const std::string &name) {
                            return !row.has(name) ||
                                   !row.find(name)->is_string() ||
                                   holdsMessages(row, name);
                          }))
    return std::nullopt;
  const auto &prompt = row.find(column)->get_ref<const std::string &>();
  bool isTranscript = stripRight(prompt).ends_with("Assistant:") &&
                      !parseTranscript(prompt).empty();
  if (!isTranscript && !(prompt.find_first_of("<[") == 0 &&
                         tokenizer.isSpecial(tokenizer.encode(prompt).front())))
    return std::nullopt;

  row.field(column, "data.prompt");
  Both<std::string> texts = {row.text(answers[0], answerKeys[0]),
                             row.text(answers[1], answerKeys[1])};
  if (isTranscript)
    return encodeConversations(row, {parseTranscript(prompt + texts[0]),
                                     parseTranscript(prompt + texts[1])});
  // The line end after the end of a turn is no part of the answer.
  EncodedRow pair = join(plain.encode(prompt, "", stripRight(texts[0])),
                         plain.encode(prompt, "", stripRight(texts[1])));
  pair.notes = {pairOfConversations};
  return pair;
}

void PreferenceEncoder::checkOtherColumns(
    const Row &row, std::span<const Json> messages) const {
  unusedParts.requireRepeated(row, plain.columns.choose(row, "data.messages"),
                              messages);
  if (!plain.columns.hasPromptTemplate())
    unusedParts.requireRepeated(row, plain.columns.choose(row, "data.prompt"),
                                messages);
}

std::vector<Json>
PreferenceEncoder::readContext(const Row &row,
                               const Both<std::string> &answers) const {
  const Columns &columns = plain.columns;
  std::string column = columns.choose(row, "data.messages"),
              prompt = columns.choose(row, "data.prompt");
  if (!row.has(column) || columns.hasPromptTemplate() ||
      (row.has(prompt) &&
       (unusedParts.allows(column) || holdsMessages(row, prompt))))
    return readPromptMessages(row, columns);
  std::vector<Json> messages =
      readMessages(row, columns, column, "data.messages", "");
  // Beside a prompt, some sets repeat the whole chosen conversation.
  if (row.has(prompt) && !messages.empty() &&
      messages.back()["role"] == "assistant" &&
      isRepeated(*row.find(answers[0]), std::span(messages).last(1)))
    messages.pop_back();
  return messages;
}

/// Whether the prompt is a system message or earlier turns that `answer` lacks.
bool PreferenceEncoder::precedesAnswer(const Row &row,
                                       std::span<const Json> answer) const {
  std::string column = plain.columns.choose(row, "data.prompt");
  if (!row.holdsList(column) || unusedParts.allows(column) ||
      plain.columns.hasPromptTemplate())
    return false;
  Json prompt = parseIfJson(*row.find(column));
  if (!prompt.is_array() || isRepeated(prompt, answer))
    return false;
  return prompt.back().is_object() &&
         respellMessage(prompt.back()).back()["role"] != "user";
}

EncodedRow
PreferenceEncoder::encodeMessages(const Row &row,
                                  const Both<std::string> &answers) const {
  if (!chat)
    row.reject("the row holds messages, but " + whyNoChat);
  Both<std::vector<Json>> sides;
  for (size_t side = 0; side < 2; ++side) {
    std::vector<Json> messages = readMessages(row, plain.columns, answers[side],
                                              answerKeys[side], "assistant");
    if (messages.empty())
      return EncodedRow::dropped(droppedAsEmpty);
    // An answer that doesn't start with the assistant has its prompt in it, or
    // the end of its prompt.
    std::vector<Json> context;
    if (messages.front()["role"] == "assistant")
      context = readContext(row, answers);
    else if (precedesAnswer(row, messages))
      context = readPromptMessages(row, plain.columns);
    messages.insert(messages.begin(), context.begin(), context.end());
    sides[side] = std::move(messages);
  }
  return encodeConversations(row, std::move(sides));
}

EncodedRow
PreferenceEncoder::encodeConversations(const Row &row,
                                       Both<std::vector<Json>> given) const {
  Both<Conversation> sides = {
      completeConversation(row, plain.columns, std::move(given[0])),
      completeConversation(row, plain.columns, std::move(given[1]))};
  const std::vector<Json> &chosen = sides[0].messages,
                          &rejected = sides[1].messages;
  checkOtherColumns(row, chosen);
  if (chosen == rejected)
    return EncodedRow::dropped("dropped as identical");
  size_t context = std::ranges::mismatch(chosen, rejected).in1 - chosen.begin();
  for (Conversation &side : sides) {
    std::span messages(side.messages);
    if (context < messages.size() && messages[context]["role"] != "assistant")
      row.reject(fmt::format("the two conversations must be the same up to an "
                             "answer, but they differ in message {}",
                             context + 1));
    if (std::ranges::all_of(messages.first(context), saysNothing) ||
        std::ranges::all_of(messages.subspan(context), saysNothing))
      return EncodedRow::dropped(droppedAsEmpty);
    side.firstTrained = context;
  }
  EncodedRow pair =
      join(chat->encode(row, sides[0]), chat->encode(row, sides[1]),
           {plain.columns.isFirstVersion || sides[0].isTrained(context),
            plain.columns.isFirstVersion || sides[1].isTrained(context)});
  pair.notes.emplace_back(pairOfConversations);
  if (hasOwnSeparator)
    pair.notes.emplace_back("of messages, which take no data.separator");
  return pair;
}

bool PreferenceEncoder::isConversation(const Row &row,
                                       const Both<std::string> &answers) const {
  std::string prompt = plain.columns.choose(row, "data.prompt");
  return rendersText || holdsMessages(row, answers[0]) ||
         holdsMessages(row, answers[1]) || holdsMessages(row, prompt) ||
         (!row.has(prompt) &&
          row.has(plain.columns.choose(row, "data.messages")));
}

EncodedRow PreferenceEncoder::encode(const Row &row) const {
  Both<std::string> answers = {plain.columns.choose(row, answerKeys[0]),
                               plain.columns.choose(row, answerKeys[1])};
  std::optional<EncodedRow> framed = encodeFramed(row, answers);
  EncodedRow pair =
      framed                           ? std::move(*framed)
      : holdsTranscripts(row, answers) ? encodeTranscripts(row, answers)
      : isConversation(row, answers)   ? encodeMessages(row, answers)
                                       : encodeTexts(row, answers);
  pair.weight = plain.columns.readWeight(row);
  return pair;
}

std::vector<TokenId>
PreferenceEncoder::encodePrompt(std::string_view text,
                                std::string_view system) const {
  return rendersText ? chat->encodePrompt(text, system)
                     : plain.encodePrompt(text, system);
}

std::vector<TokenId>
PreferenceEncoder::encodeRequest(const Row &row,
                                 std::string_view system) const {
  if (!chat)
    row.reject("the line holds messages, but " + whyNoChat);
  return chat->encodeRequest(row, system);
}

std::vector<TokenId> PreferenceEncoder::getStopIds() const {
  return chat ? chat->getStopIds() : plain.getStopIds();
}

Json PreferenceEncoder::identify() const {
  Json inputs = chat ? chat->identify() : Json::object();
  // It leaves a run the same run, but not its cached tokens the same tokens.
  if (!sharesPrompt)
    inputs["data.share_prompt"] = {{"source", "false"}, {"hash", ""}};
  return inputs;
}

std::map<std::string, std::string> PreferenceEncoder::getExportedFiles() const {
  return chat ? chat->getExportedFiles() : RowEncoder::getExportedFiles();
}

} // namespace ftc
