//===- ProgressBar.cpp - How far a job is, and the time left --------------===//

#include "support/ProgressBar.h"

#include "support/Console.h"

using namespace ftc;

constexpr double secondsBetweenDraws = 0.1, secondsBetweenLines = 10;
constexpr size_t narrowestBar = 8, widestBar = 30;

/// `text` with a bar before it if there is room, never filling the last column.
static std::string fitBar(const std::string &text, double fraction,
                          size_t columns) {
  constexpr size_t margin = 4;
  if (text.size() + margin + narrowestBar > columns)
    return text.substr(0, columns - 1);
  size_t width = std::min(columns - text.size() - margin, widestBar);
  std::string filled(size_t(fraction * double(width)), '#');
  return fmt::format("[{:-<{}}] {}", filled, width, text);
}

void ProgressBar::update(int64_t done, std::string_view detail,
                         bool prominent) {
  size_t columns = getTerminalWidth();
  double pause = columns ? secondsBetweenDraws : secondsBetweenLines;
  if (!prominent && sinceShown.seconds() < pause)
    return;
  sinceShown.restart();

  std::string text = fmt::format("{} {}/{}", label, done, total);
  if (!detail.empty())
    text += fmt::format("  {}", detail);
  if (done > first) {
    double taken = secondsAgo + sinceStart.seconds();
    double left = taken / double(done - first) * double(total - done);
    text += fmt::format("  {} left", formatDuration(left));
  }
  if (columns)
    showStatus(fitBar(text, double(done) / double(total), columns));
  else
    printMessage(text);
}
