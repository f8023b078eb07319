//===- Options.h - A trainer's command line -------------------------------===//

#ifndef FTC_RUNTIME_TRAINER_SESSION_OPTIONS_H
#define FTC_RUNTIME_TRAINER_SESSION_OPTIONS_H

#include "runtime/core/device/Backend.h"
#include "runtime/trainer/session/PromptOptions.h"
#include "support/settings/Settings.h"

#include <filesystem>
#include <optional>
#include <vector>

namespace ftc {

struct Options {
  enum class Command {
    Train,
    Data,
    Evaluate,
    Generate,
    Predict,
    Export,
    SelfTest
  };

  Command command = Command::Train;
  std::filesystem::path out;
  /// Whether `out` was given, rather than the default.
  bool namesOut = false;
  std::optional<std::filesystem::path> resume, initFrom;
  /// The folder that `data`, `predict` or `export` writes.
  std::optional<std::filesystem::path> to;
  /// The files and folders that `predict` reads.
  std::vector<std::filesystem::path> images;
  std::optional<int> threads;
  /// The N of `--device cuda:N`.
  int ordinal = 0;
  std::vector<std::string> overrides, allowedChanges;
  PromptOptions generation;
  bool merge = false, profile = false;
  bool json = false, partial = false, keepOptimizer = false, smoke = false;

  static std::filesystem::path getDefaultOut(const std::string &recipeName) {
    return std::filesystem::path("runs") / recipeName;
  }

  bool needsData() const {
    return command == Command::Train || command == Command::Evaluate ||
           command == Command::Data;
  }

  DeviceRequest requestDevice(const Settings &settings) const {
    return {threads, ordinal, settings.getBool("train.deterministic")};
  }
};

/// Empty once it has answered `--help` or `--version`.
std::optional<Options> parseOptions(int argc, const char *const *argv,
                                    const std::string &recipeName,
                                    std::string_view target);

} // namespace ftc

#endif // FTC_RUNTIME_TRAINER_SESSION_OPTIONS_H
