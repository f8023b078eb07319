//===- Answers.cpp - Generated answers as a part of evaluation ------------===//

#include "runtime/tasks/text/generation/Answers.h"

#include "runtime/tasks/text/generation/Judging.h"
#include "support/Console.h"
#include "support/Files.h"
#include "support/Ownership.h"
#include "support/Units.h"

using namespace ftc;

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

/// A loss on pairs has an accuracy of its own.
static std::string nameAccuracy(const Settings &settings) {
  return settings.getDataKind().sequences > 1 ? "answer_accuracy" : "accuracy";
}

AnswerCheck::AnswerCheck(const Settings &settings, const Json &recipe,
                         const TrainingData &data)
    : set(data.eval.value()), generator(settings, recipe, data),
      tokenizer(data.tokenizer), samples(settings.getInteger("eval.samples")),
      accuracyName(nameAccuracy(settings)) {
  if (std::optional<std::string> text = settings.findString("eval.answer"))
    pattern.emplace(*text, "eval.answer");
  for (size_t i = 0; i < (pattern ? set.size() : std::min(samples, set.size()));
       ++i) {
    Example example = set[i];
    auto [start, end] = findResponse(example);
    prompts.emplace_back(example.ids.begin(),
                         example.ids.begin() + ptrdiff_t(start));
    TokenIds response(example.ids.begin() + ptrdiff_t(start),
                      example.ids.begin() + ptrdiff_t(end));
    response.insert(response.end(), example.rest.begin(), example.rest.end());
    responses.push_back(generator.decode(response));
  }
  if (!pattern)
    return;
  size_t unscored =
      std::ranges::count_if(responses, [&](const std::string &response) {
        return !findExpected(*pattern, response);
      });
  if (unscored == responses.size())
    settings.reject(
        "eval.answer",
        fmt::format("eval.answer finds no answer in any response of the "
                    "evaluation set; the first is {}",
                    Json(responses.front()).dump()));
  if (unscored > 0)
    say("note: eval.answer finds no answer in {} of the evaluation set, which "
        "accuracy leaves out",
        formatCount(unscored, "response"));
}

void AnswerCheck::checkPrompts(const Plan &plan) const {
  for (size_t i = 0; i < prompts.size(); ++i)
    generator.checkPrompt(prompts[i].size(), plan, set.placeOf(i));
}

/// A spreadsheet would run a cell that starts like a formula.
static std::string toCsvRow(std::initializer_list<std::string_view> cells) {
  std::string row;
  for (std::string_view cell : cells) {
    row += row.empty() ? "\"" : ",\"";
    if (cell.find_first_of("=+-@\t\r") == 0 && !isPlainNumber(cell))
      row += '\'';
    for (char c : cell)
      row.append(c == '"' ? 2 : 1, c);
    row += '"';
  }
  return row + "\r\n";
}

std::vector<std::string> AnswerCheck::getScoreNames(const Settings &settings) {
  if (!settings.hasValue("eval.answer"))
    return {};
  return {nameAccuracy(settings), "unparsed", "cut"};
}

Json AnswerCheck::run(Device &device, const std::function<bool()> &shouldStop) {
  auto completions = generator.complete(device, prompts, shouldStop);
  if (!completions)
    return Json::object();
  // The byte order mark tells Excel that this is UTF-8.
  table = "\xEF\xBB\xBF" + toCsvRow({"prompt", "generated", "response",
                                     "answer", "expected", "verdict"});
  std::map<std::string_view, double> verdicts;
  double cut = 0;
  for (size_t i = 0; i < prompts.size(); ++i) {
    std::string prompt = tokenizer.decode(prompts[i]);
    const std::string &generated = (*completions)[i].text;
    bool hasEnded = (*completions)[i].hasEnded;
    Judgement judgement =
        pattern ? judge(*pattern, generated, hasEnded, responses[i])
                : Judgement{.verdict = "unscored"};
    ++verdicts[judgement.verdict];
    cut += judgement.expected && !hasEnded;
    table +=
        toCsvRow({prompt, generated, responses[i], judgement.given.value_or(""),
                  judgement.expected.value_or(""), judgement.verdict});
    if (i < samples)
      say("prompt  {}\nanswer  {}", Json(prompt).dump(),
          Json(generated).dump());
  }
  if (!pattern)
    return Json::object();
  double scored = double(prompts.size()) - verdicts["unscored"];
  return {{accuracyName, verdicts["correct"] / scored},
          {"unparsed", verdicts["unparsed"] / scored},
          {"cut", cut / scored}};
}

void AnswerCheck::saveCsv(const std::filesystem::path &path) const {
  createFolders(path.parent_path());
  replaceOwnFile(path, table);
}
