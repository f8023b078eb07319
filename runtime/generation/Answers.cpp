//===- Answers.cpp - Generated answers as a part of evaluation ------------===//

#include "runtime/generation/Answers.h"

#include "runtime/logging/Console.h"
#include "runtime/logging/Units.h"
#include "support/Files.h"
#include "support/Text.h"
#include "support/settings/Kinds.h"

#include <charconv>
#include <cstring>

using namespace ftc;

/// Takes `$1,200.` and `12%`. A comma must part thousands, so `1,2` is text.
static std::optional<long double> readNumber(std::string_view text) {
  static const Regex number(
      R"(^[-+]?\p{Sc}?-?(?:\d{1,3}(?:,\d{3})+|\d+|(?=\.\d))(?:\.\d+)?%?\.?$)",
      "a number");
  if (!number.capture(text))
    return std::nullopt;
  std::string digits(text);
  std::erase_if(digits, [](char c) { return !std::strchr("0123456789.-", c); });
  long double value = 0;
  auto result =
      std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return result.ec == std::errc() ? std::optional(value) : std::nullopt;
}

bool ftc::isSameAnswer(std::string_view given, std::string_view expected) {
  std::string ours = trimSpace(given), theirs = trimSpace(expected);
  std::optional<long double> number = readNumber(ours);
  return ours == theirs || (number && number == readNumber(theirs));
}

/// The last trained stretch, of the chosen answer if it is a pair.
static std::pair<size_t, size_t> findResponse(const Example &example) {
  size_t end = example.fork ? example.fork : example.tokens();
  while (end > 0 && !example.trained[end - 1])
    --end;
  size_t start = end;
  while (start > 0 && example.trained[start - 1])
    --start;
  return {start, end};
}

AnswerCheck::AnswerCheck(const Settings &settings, const Json &recipe,
                         const TrainingData &data)
    : set(data.eval.value()), generator(settings, recipe, data),
      tokenizer(data.tokenizer), samples(settings.getInteger("eval.samples")),
      // A loss on pairs has an accuracy of its own.
      accuracyName(hasPairs(settings) ? "answer_accuracy" : "accuracy") {
  if (std::optional<std::string> text = settings.findString("eval.answer"))
    pattern.emplace(*text, "eval.answer");
  for (size_t i = 0; i < (pattern ? set.size() : std::min(samples, set.size()));
       ++i) {
    Example example = set[i];
    auto [start, end] = findResponse(example);
    prompts.emplace_back(example.ids.begin(),
                         example.ids.begin() + ptrdiff_t(start));
    responses.push_back(
        generator.decode(example.ids.subspan(start, end - start)));
  }
  if (!pattern)
    return;
  size_t unscored = std::ranges::count_if(
      responses, [&](const std::string &response) { return !parse(response); });
  if (unscored == responses.size())
    settings.reject(
        "eval.answer",
        std::format("eval.answer finds no answer in any response of the "
                    "evaluation set; the first is {}",
                    Json(responses.front()).dump()));
  if (unscored > 0)
    say("note: eval.answer finds no answer in {} of the evaluation set, which "
        "accuracy leaves out; a response may have been truncated",
        formatCount(unscored, "response"));
}

void AnswerCheck::checkPrompts(const Counts &bounds) const {
  for (size_t i = 0; i < prompts.size(); ++i)
    generator.checkPrompt(prompts[i].size(), bounds, set.placeOf(i));
}

std::optional<std::string_view>
AnswerCheck::parse(std::string_view text) const {
  return pattern ? pattern->capture(text) : std::nullopt;
}

std::string_view AnswerCheck::judge(std::string_view generated,
                                    std::string_view response) const {
  std::optional<std::string_view> given = parse(generated),
                                  expected = parse(response);
  if (!expected)
    return "unscored";
  if (!given)
    return "unparsed";
  return isSameAnswer(*given, *expected) ? "correct" : "wrong";
}

/// A spreadsheet would run a cell that starts like a formula.
static std::string toCsvRow(std::initializer_list<std::string_view> cells) {
  std::string row;
  for (std::string_view cell : cells) {
    row += row.empty() ? "\"" : ",\"";
    if (cell.find_first_of("=+-@\t\r") == 0 && !readNumber(cell))
      row += '\'';
    for (char c : cell)
      row.append(c == '"' ? 2 : 1, c);
    row += '"';
  }
  return row + "\r\n";
}

std::vector<std::string> AnswerCheck::getScoreNames() const {
  if (!pattern)
    return {};
  return {accuracyName, "unparsed"};
}

Json AnswerCheck::run(Device &device, const std::function<bool()> &shouldStop) {
  auto completions = generator.complete(device, prompts, shouldStop);
  if (!completions)
    return Json::object();
  // The byte order mark tells Excel that this is UTF-8.
  table = "\xEF\xBB\xBF" + toCsvRow({"prompt", "generated", "response",
                                     "answer", "expected", "verdict"});
  std::map<std::string_view, double> verdicts;
  for (size_t i = 0; i < prompts.size(); ++i) {
    std::string prompt = tokenizer.decode(prompts[i]);
    const std::string &generated = (*completions)[i].text;
    std::string_view verdict = judge(generated, responses[i]);
    ++verdicts[verdict];
    table += toCsvRow({prompt, generated, responses[i],
                       parse(generated).value_or(""),
                       parse(responses[i]).value_or(""), verdict});
    if (i < samples)
      say("prompt  {}\nanswer  {}", Json(prompt).dump(),
          Json(generated).dump());
  }
  if (!pattern)
    return Json::object();
  double scored = double(prompts.size()) - verdicts["unscored"];
  return {{accuracyName, verdicts["correct"] / scored},
          {"unparsed", verdicts["unparsed"] / scored}};
}

void AnswerCheck::saveCsv(const std::filesystem::path &path) const {
  createFolders(path.parent_path());
  replaceFile(path, table);
}
