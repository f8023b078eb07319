//===- Console.h - Output that can never stop a run -----------------------===//

#ifndef FTC_SUPPORT_CONSOLE_H
#define FTC_SUPPORT_CONSOLE_H

#include <fmt/format.h>

namespace ftc {

/// Makes a closed pipe or descriptor harmless. Call it before opening a file.
void protectStandardStreams();

/// For every rank but the first. What it would write counts as written.
void setConsoleSilent(bool silent);

/// From now on, a line that no reader takes within a second is dropped. A
/// signal handler may call this.
void stopWaitingForReaders();

/// Writes a line to standard output, unbuffered. False if that failed.
bool printOutput(std::string_view line);

/// Writes a line to standard error. Messages quote names and cells of the
/// data, so control characters are spelt out.
void printMessage(std::string_view line);

template <typename... Args>
void say(fmt::format_string<Args...> format, Args &&...args) {
  printMessage(fmt::format(format, std::forward<Args>(args)...));
}

/// Prints what ended a program, and gives its exit status.
int reportError(const std::exception &error);

/// The width of standard error, or 0 if no line can be redrawn there.
size_t getTerminalWidth();

/// Shows text on the terminal until something else is written.
void showStatus(std::string_view text);

} // namespace ftc

#endif // FTC_SUPPORT_CONSOLE_H
