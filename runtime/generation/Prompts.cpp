//===- Prompts.cpp - A trainer's `generate` command -----------------------===//

#include "runtime/generation/Prompts.h"

#include "runtime/distributed/Ranks.h"
#include "runtime/logging/Console.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/Terminal.h"

#include <unistd.h>

using namespace ftc;

static std::vector<std::string> readPrompts() {
  if (isatty(STDIN_FILENO))
    refuse("give prompts as arguments, or one a line on standard input");
  std::vector<std::string> prompts;
  LineReader lines("/dev/stdin");
  while (std::optional<std::string_view> line = lines.next())
    if (!line->empty())
      prompts.emplace_back(*line);
  if (prompts.empty())
    refuse("standard input holds no prompt; give one a line, or as arguments");
  return prompts;
}

void ftc::answerPrompts(Device &device, const Generator &generator,
                        const std::function<TokenIds(std::string_view)> &encode,
                        std::vector<std::string> prompts, bool asJson) {
  if (prompts.empty())
    Ranks::get().follow(readPrompts).get_to(prompts);
  std::vector<TokenIds> encoded;
  for (const std::string &prompt : prompts) {
    std::string place = std::format("prompt {}", encoded.size() + 1);
    if (findInvalidUtf8(prompt) != prompt.npos)
      refuse("{} is not UTF-8", place);
    encoded.push_back(encode(prompt));
    generator.checkPrompt(encoded.back().size(), device.plan.bounds, place);
  }

  std::vector<Completion> answers =
      generator.complete(device, encoded, [] { return false; }).value();
  for (size_t i = 0; i < answers.size(); ++i) {
    Json line = {{"prompt", prompts[i]},
                 {"text", answers[i].text},
                 {"ended", answers[i].hasEnded},
                 {"prompt_ids", encoded[i]},
                 {"ids", answers[i].ids}};
    if (!printOutput(asJson ? line.dump()
                            : withVisibleControls(answers[i].text)))
      fail("cannot write to standard output");
  }
}
