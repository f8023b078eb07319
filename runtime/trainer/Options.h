//===- Options.h - A trainer's command line -------------------------------===//

#ifndef FTC_RUNTIME_TRAINER_OPTIONS_H
#define FTC_RUNTIME_TRAINER_OPTIONS_H

#include <filesystem>
#include <optional>
#include <vector>

namespace ftc {

struct Options {
  enum class Command { Train, Data, Evaluate, Export };

  Command command = Command::Train;
  std::filesystem::path out;
  std::optional<std::filesystem::path> resume, exportTo;
  int threads = 1;
  std::vector<std::string> overrides, allowedChanges;
  bool json = false;
};

/// Empty once it has answered `--help` or `--version`.
std::optional<Options> parseOptions(int argc, const char *const *argv,
                                    const std::string &recipeName);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_OPTIONS_H
