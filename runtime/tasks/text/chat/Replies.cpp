//===- Replies.cpp - What the assistant writes in a rendered conversation -===//

#include "runtime/tasks/text/chat/Replies.h"

#include "support/Error.h"
#include "support/Unicode.h"

namespace ftc {

using std::string_view;
using Run = jinja::Text::Run;

/// A text, as the runs that came from the row and the gaps that the template
/// filled around them. Gap `i` comes before run `i`.
class ReplyFinder::Rendering {
public:
  explicit Rendering(const jinja::Text &text) : text(text) {
    for (const Run &run : text.runs())
      if (run.origin.source != 0)
        runs.push_back(run);
  }

  ByteRange gap(size_t index) const {
    return {index == 0 ? 0 : runs[index - 1].end,
            index == runs.size() ? text.size() : runs[index].begin};
  }
  string_view bytes(ByteRange range) const {
    return text.bytes().substr(range.begin, range.end - range.begin);
  }
  string_view tail() const { return bytes(gap(runs.size())); }

  int64_t messageOf(size_t run) const {
    return run < runs.size() ? Sources::messageOf(runs[run].origin.source) : -1;
  }

  /// The first stretch of runs from one message. Empty if it left no trace.
  std::pair<size_t, size_t> findRuns(int64_t message) const {
    size_t first = 0;
    while (first < runs.size() && messageOf(first) != message)
      ++first;
    size_t end = first;
    while (messageOf(end) == message)
      ++end;
    return {first, end};
  }

  bool showsToolCalls(size_t index) const {
    return std::ranges::any_of(runs, [&](const Run &run) {
      return Sources::isCall(run.origin.source) &&
             Sources::messageOf(run.origin.source) == int64_t(index);
    });
  }

  bool lacksToolCalls(const Conversation &conversation, size_t index) const {
    const Json &message = conversation.messages[index];
    return message.contains("tool_calls") && !message["tool_calls"].empty() &&
           !showsToolCalls(index);
  }

  const jinja::Text &text;
  std::vector<Run> runs;
};

static size_t countCommonBytes(string_view left, string_view right) {
  size_t count = std::ranges::mismatch(left, right).in1 - left.begin();
  return std::min(findInvalidUtf8(left.substr(0, count)), count);
}

//===----------------------------------------------------------------------===//
// Learning a template's habits
//===----------------------------------------------------------------------===//

ReplyFinder::ReplyFinder(const ChatTemplate &chatTemplate,
                         const Tokenizer &tokenizer,
                         std::span<const TokenId> stopIds, bool isFirstVersion)
    : chatTemplate(chatTemplate), isFirstVersion(isFirstVersion) {
  for (const TokenId &id : stopIds)
    if (std::string token = tokenizer.decode({&id, 1}); !token.empty())
      enders.push_back(token);
  Conversation probe;
  for (const char *role : {"user", "assistant", "user", "assistant"})
    probe.messages.push_back(makeMessage(role, "text"));
  try {
    jinja::Text once = chatTemplate.render(probe, 2, false),
                twice = chatTemplate.render(probe, 4, false);
    frame = twice.bytes();
    Rendering last(once), earlier(twice);
    auto [lastBegin, lastEnd] = last.findRuns(1);
    auto [earlierBegin, earlierEnd] = earlier.findRuns(1);
    if (lastBegin == lastEnd || earlierBegin == earlierEnd)
      return;
    learnEnding(tokenizer, last.bytes(last.gap(lastEnd)),
                earlier.bytes(earlier.gap(earlierEnd)));
    learnOpening(probe, last.bytes(last.gap(lastBegin)),
                 earlier.bytes(earlier.gap(earlierBegin)));
  } catch (const InputError &) {
    // It may insist on a system message, say. If it fails on rows, they tell.
  }
}

void ReplyFinder::learnOpening(const Conversation &probe, string_view asLast,
                               string_view asEarlier) {
  jinja::Text prompt = chatTemplate.render(probe, 1, true);
  std::string tail(Rendering(prompt).tail());
  if (prompt.bytes() == chatTemplate.render(probe, 1, false).bytes() &&
      asEarlier.starts_with(tail))
    impliedHeader = asEarlier.substr(tail.size());
  opening = tail + impliedHeader;
  size_t required = std::min(countCommonBytes(*opening, asLast),
                             countCommonBytes(*opening, asEarlier));
  // A tool call may do without the space before a reply.
  optionalBytes =
      opening->size() - stripRight(opening->substr(0, required)).size();
}

void ReplyFinder::learnEnding(const Tokenizer &tokenizer, string_view asLast,
                              string_view asEarlier) {
  auto listSpecial = [&](string_view text) {
    std::vector<std::string> tokens;
    for (TokenId id : tokenizer.encode(text))
      if (tokenizer.isSpecial(id))
        tokens.push_back(tokenizer.decode({&id, 1}));
    return tokens;
  };
  // From the best candidate to the worst.
  std::vector<std::string> candidates = listSpecial(asLast);
  std::ranges::stable_partition(candidates, [&](const std::string &token) {
    return std::ranges::count(enders, token) > 0;
  });
  string_view word = stripLeft(asLast);
  if (!word.empty())
    candidates.emplace_back(word.substr(0, word.find_first_of(" \n")));
  if (candidates.empty())
    return;
  // What ends every turn beats what ends the conversation.
  auto common = std::ranges::find_if(candidates, [&](const std::string &token) {
    return asEarlier.find(token) != asEarlier.npos;
  });
  endOfTurn = common == candidates.end() ? candidates.front() : *common;
  enders.push_back(endOfTurn);
  // Some templates end earlier turns with another token than the last.
  std::vector<std::string> others = listSpecial(asEarlier);
  if (common == candidates.end() && others.size() > 1)
    enders.push_back(others.front());
}

//===----------------------------------------------------------------------===//
// Finding replies
//===----------------------------------------------------------------------===//

/// `run` is the first that came from the message `index`.
size_t ReplyFinder::findStart(const Conversation &conversation, size_t index,
                              const Rendering &rendering, size_t run) const {
  ByteRange gap = rendering.gap(run);
  string_view text = rendering.bytes(gap);
  if (index == 0)
    return gap.end;
  bool isAsProbed = opening && conversation.variables.empty() &&
                    rendering.messageOf(run - 1) == int64_t(index) - 1 &&
                    conversation.messages[index - 1]["role"] == "user";
  if (isAsProbed && text.starts_with(*opening))
    return gap.begin + opening->size();

  // Only the prompt's tail is compared, since a template may write earlier
  // turns differently once more follow.
  jinja::Text prompt = chatTemplate.render(conversation, index, true);
  std::string tail = std::string(Rendering(prompt).tail()) + impliedHeader;
  size_t common = countCommonBytes(tail, text);
  if (common == text.size() || tail.size() - common <= optionalBytes) {
    // Two different tags agree on their first bytes, which are the reply's.
    size_t tag = text.substr(0, common).find_last_of("<>");
    bool splitsTag =
        common < tail.size() && tag != text.npos && text[tag] == '<';
    return gap.begin + (splitsTag && !isFirstVersion ? tag : common);
  }

  // The turn before may end differently when it is the last, which leaves the
  // generation prompt itself to go by.
  string_view header = prompt.bytes().substr(countCommonBytes(
      prompt.bytes(), chatTemplate.render(conversation, index, false).bytes()));
  size_t at = header.empty() ? text.npos : text.rfind(header);
  if (at == text.npos || isFirstVersion)
    refuse(
        "it is unclear where the reply in message {} starts: the template "
        "prompts for it with {}, but writes {} before it. Put {{% generation "
        "%}} around replies in a copy, and set data.chat_template to that",
        index + 1, abbreviate(tail), abbreviate(text));
  return gap.begin + at + header.size();
}

std::optional<ByteRange> ReplyFinder::findEnder(const Rendering &rendering,
                                                ByteRange range) const {
  std::optional<ByteRange> first;
  for (const std::string &ender : enders) {
    size_t at = rendering.bytes(range).find(ender);
    if (at != string_view::npos && (!first || range.begin + at < first->begin))
      first = {range.begin + at, range.begin + at + ender.size()};
  }
  return first;
}

void ReplyFinder::addUnmarked(const Conversation &conversation, size_t index,
                              const Rendering &rendering, bool withEnds,
                              Replies &replies) const {
  auto [first, end] = rendering.findRuns(int64_t(index));
  if (first == end)
    return;
  // The next turn's header may quote this one, as with a tool's name.
  std::optional<ByteRange> ender;
  for (size_t gap = end; gap > first && !ender; --gap)
    ender = findEnder(rendering, rendering.gap(gap));
  ByteRange reply{findStart(conversation, index, rendering, first),
                  rendering.runs[end - 1].end};
  replies.isLastOpen = !ender && index + 1 == conversation.messages.size();
  if (ender)
    reply.end = withEnds ? ender->end : ender->begin;
  else if (replies.isLastOpen)
    reply.end = rendering.text.size();
  else if (rendering.showsToolCalls(index))
    refuse(
        "it is unclear where the tool call in message {} ends, as no end token "
        "follows it. Add the token to eos_token_id in generation_config.json",
        index + 1);
  replies.ranges.push_back(reply);
}

void ReplyFinder::addMarked(const Conversation &conversation,
                            const Rendering &rendering, bool withEnds,
                            Replies &replies) const {
  std::span<const Run> runs = rendering.text.runs();
  auto isGenerated = [](const Run &run) { return run.origin.isGenerated; };
  for (auto next = runs.begin();;) {
    auto first = std::find_if(next, runs.end(), isGenerated);
    if (first == runs.end())
      return;
    next = std::find_if_not(first, runs.end(), isGenerated);
    auto own = std::find_if(first, next, [](const Run &run) {
      return Sources::messageOf(run.origin.source) >= 0;
    });
    if (own == next)
      continue;
    size_t index = Sources::messageOf(own->origin.source);
    if (!conversation.isTrained(index) ||
        rendering.lacksToolCalls(conversation, index))
      continue;
    // The tag may close before the end of the turn.
    ByteRange reply{first->begin, next[-1].end};
    ByteRange rest{next[-1].origin.source == 0 ? next[-1].begin : reply.end,
                   next != runs.end() && next->origin.source == 0 ? next->end
                                                                  : reply.end};
    std::optional<ByteRange> ender = findEnder(rendering, rest);
    if (ender)
      reply.end = withEnds ? std::max(reply.end, ender->end) : ender->begin;
    replies.isLastOpen = !ender && endOfTurn.empty() &&
                         index + 1 == conversation.messages.size();
    replies.ranges.push_back(reply);
  }
}

Replies ReplyFinder::find(const Conversation &conversation,
                          const jinja::Text &text, bool withEnds) const {
  Rendering rendering(text);
  Replies replies;
  bool isMarked = chatTemplate.marksGeneration(conversation);
  if (isMarked)
    addMarked(conversation, rendering, withEnds, replies);
  for (size_t index = 0; index < conversation.messages.size(); ++index) {
    // Without its call, such a turn would teach the model to say nothing.
    bool lacksCalls = rendering.lacksToolCalls(conversation, index);
    if (!isMarked && !lacksCalls && conversation.isTrained(index))
      addUnmarked(conversation, index, rendering, withEnds, replies);
  }
  return replies;
}

} // namespace ftc
