//===- Commands.h - What each of ftc's commands does ----------------------===//

#ifndef FTC_TOOLS_FTC_COMMANDS_H
#define FTC_TOOLS_FTC_COMMANDS_H

#include "runtime/trainer/session/Options.h"
#include "tools/ftc/CompileOptions.h"

namespace ftc {

void compileCommand(const CompileOptions &options,
                    const std::filesystem::path &output);

/// Becomes the trainer, so that its signals and exit status are ftc's.
[[noreturn]] /// `run` holds the `--out` and the `--resume` that were given, if
             /// any.
void runCommand(CompileOptions options, Options run,
                std::vector<std::string> trainerArguments);

void checkCommand(const CompileOptions &options, bool listKeys);

void planCommand(CompileOptions options, bool asJson);

} // namespace ftc

#endif // FTC_TOOLS_FTC_COMMANDS_H
