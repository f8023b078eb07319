//===- Prompts.cpp - A trainer's `generate` command -----------------------===//

#include "runtime/tasks/text/generation/Prompts.h"

#include "runtime/core/distributed/Ranks.h"
#include "support/Console.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/Regex.h"
#include "support/Terminal.h"

#include <unistd.h>

using namespace ftc;

static std::vector<std::string> readPrompts() {
  if (isatty(STDIN_FILENO))
    refuse("give prompts as arguments, or one a line on standard input");
  std::vector<std::string> prompts;
  LineReader lines("/dev/stdin");
  while (std::optional<std::string_view> line = lines.next())
    prompts.emplace_back(*line);
  if (std::ranges::all_of(prompts, &std::string::empty))
    refuse("standard input holds no prompt; give one a line, or as arguments");
  return prompts;
}

static std::string toOneLine(std::string_view text) {
  static const Regex lineEnd = Regex::literal("\n");
  return lineEnd.replaceAll(text, "\\n");
}

void ftc::answerPrompts(
    Device &device, const Generator &generator,
    const std::function<TokenIds(const std::string &, size_t)> &encode,
    const PromptOptions &options) {
  std::vector<std::string> prompts = options.prompts;
  bool readsLines = prompts.empty();
  if (readsLines)
    Ranks::get().follow(readPrompts).get_to(prompts);
  // A blank line gets a blank answer, so that the others stay in their places.
  auto isSkipped = [&](const std::string &prompt) {
    return readsLines && prompt.empty();
  };
  std::vector<TokenIds> encoded;
  for (size_t i = 0; i < prompts.size(); ++i) {
    std::string place = fmt::format("prompt {}", i + 1);
    if (findInvalidUtf8(prompts[i]) != std::string::npos)
      refuse("{} is not UTF-8", place);
    if (isSkipped(prompts[i]))
      continue;
    encoded.push_back(encode(prompts[i], i + 1));
    generator.checkPrompt(encoded.back().size(), device.plan, place);
  }

  std::vector<Completion> answers =
      generator.complete(device, encoded, [] { return false; }).value();
  for (size_t next = 0; const std::string &prompt : prompts) {
    TokenIds ids;
    Completion answer{.hasEnded = true};
    if (!isSkipped(prompt)) {
      ids = encoded[next];
      answer = answers[next++];
    }
    Json line = {{"prompt", prompt},
                 {"text", answer.text},
                 {"ended", answer.hasEnded},
                 {"prompt_ids", ids},
                 {"ids", answer.ids}};
    std::string text = readsLines ? toOneLine(answer.text) : answer.text;
    if (!printOutput(options.asJson ? line.dump() : withVisibleControls(text)))
      fail("cannot write to standard output");
  }
}
