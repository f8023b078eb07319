//===- Console.cpp - Output that can never stop a run ---------------------===//

#include "support/Console.h"

#include "support/Error.h"
#include "support/Terminal.h"

#include <atomic>
#include <cerrno>
#include <climits>
#include <csignal>
#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

using namespace ftc;

static std::atomic<bool> statusIsShown = false, consoleIsSilent = false;

void ftc::setConsoleSilent(bool silent) { consoleIsSilent = silent; }

void ftc::protectStandardStreams() {
  std::signal(SIGPIPE, SIG_IGN);
  // Otherwise the next file to be opened would receive the stream's text.
  for (int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    if (fcntl(stream, F_GETFD) < 0)
      open("/dev/null", O_RDWR);
}

static std::atomic<bool> waitsForReaders = true;

void ftc::stopWaitingForReaders() { waitsForReaders = false; }

/// Whether the stream takes `PIPE_BUF` bytes, or has an error to show.
static bool awaitRoom(int stream) {
  constexpr int patienceMilliseconds = 1000;
  pollfd room{.fd = stream, .events = POLLOUT};
  while (true) {
    bool isLastTry = !waitsForReaders;
    int ready = poll(&room, 1, patienceMilliseconds);
    if (ready > 0 || (ready < 0 && errno != EINTR))
      return true;
    if (isLastTry)
      return false;
  }
}

static bool writeToStream(int stream, std::string_view text) {
  while (!text.empty() && !consoleIsSilent) {
    if (!awaitRoom(stream))
      return false;
    ssize_t written =
        write(stream, text.data(), std::min<size_t>(text.size(), PIPE_BUF));
    if (written < 0 && errno != EINTR)
      return false;
    text.remove_prefix(std::max<ssize_t>(written, 0));
  }
  return true;
}

static bool writeLine(int stream, std::string_view line) {
  if (statusIsShown)
    showStatus("");
  return writeToStream(stream, fmt::format("{}\n", line));
}

bool ftc::printOutput(std::string_view line) {
  return writeLine(STDOUT_FILENO, line);
}

void ftc::printMessage(std::string_view line) {
  writeLine(STDERR_FILENO, withVisibleControls(line));
}

int ftc::reportError(const std::exception &error) {
  // A message that points into a recipe already says that it is an error.
  std::string_view message = error.what();
  bool isLabelled = message.find(": error: ") < message.find('\n');
  say("{}{}", isLabelled ? "" : "error: ", message);
  return dynamic_cast<const InputError *>(&error) ? 2 : 1;
}

size_t ftc::getTerminalWidth() {
  const char *terminal = std::getenv("TERM");
  winsize size{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 ||
      (terminal && std::string_view(terminal) == "dumb"))
    return 0;
  return size.ws_col > 0 ? size.ws_col : 80;
}

void ftc::showStatus(std::string_view text) {
  writeToStream(STDERR_FILENO, fmt::format("\r{}\x1b[K", text));
  statusIsShown = !text.empty();
}
