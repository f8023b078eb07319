//===- PromptOptions.h - What the command line of `generate` says ---------===//

#ifndef FTC_RUNTIME_TRAINER_SESSION_PROMPTOPTIONS_H
#define FTC_RUNTIME_TRAINER_SESSION_PROMPTOPTIONS_H

#include <optional>
#include <string>
#include <vector>

namespace ftc {

struct PromptOptions {
  /// With none, each line of standard input is one.
  std::vector<std::string> prompts;
  std::optional<std::string> system;
  bool areMessages = false, asJson = false;
};

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SESSION_PROMPTOPTIONS_H
