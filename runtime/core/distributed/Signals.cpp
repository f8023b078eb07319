//===- Signals.cpp - Stopping in good order -------------------------------===//

#include "runtime/core/distributed/Signals.h"

#include "runtime/core/distributed/Ranks.h"
#include "support/Console.h"

#include <atomic>
#include <csignal>
#include <unistd.h>

using namespace ftc;

static std::atomic<int> pendingSignal = 0;
static int agreedSignal = 0;

static void handleStopSignals(void (*handler)(int)) {
  for (int number : {SIGINT, SIGTERM, SIGHUP, SIGUSR1}) {
    struct sigaction action{};
    sigaction(number, nullptr, &action);
    // `nohup` asks that the run outlive its terminal.
    if (number == SIGHUP && action.sa_handler == SIG_IGN)
      continue;
    action.sa_handler = handler;
    action.sa_flags = SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

/// Reading a mapped file beyond its present end raises SIGBUS.
static void explainBusErrors() {
  struct sigaction action{};
  action.sa_flags = SA_SIGINFO | SA_RESETHAND;
  action.sa_sigaction = [](int number, siginfo_t *cause, void *) {
    constexpr std::string_view message =
        "error: a file of data or weights was rewritten or lost while it was "
        "being read; run the command again once it is whole\n";
    if (cause->si_code != BUS_ADRERR) {
      raise(number);
      return;
    }
    [[maybe_unused]] ssize_t written =
        write(STDERR_FILENO, message.data(), message.size());
    _exit(1);
  };
  sigaction(SIGBUS, &action, nullptr);
}

void ftc::exitOnSignals() {
  explainBusErrors();
  // A write past the file size limit then fails with a message.
  std::signal(SIGXFSZ, SIG_IGN);
  handleStopSignals([](int number) { _exit(128 + number); });
}

void ftc::deferSignals() {
  handleStopSignals([](int number) {
    int none = 0;
    pendingSignal.compare_exchange_strong(none, number);
    stopWaitingForReaders();
  });
}

void ftc::stopDeferringSignals() {
  exitOnSignals();
  if (int signal = agreeOnSignal())
    _exit(128 + signal);
}

int ftc::getPendingSignal() {
  return Ranks::get().count > 1 ? agreedSignal : int(pendingSignal);
}

int ftc::agreeOnSignal() {
  const Ranks &ranks = Ranks::get();
  if (ranks.any(pendingSignal != 0))
    agreedSignal = std::ranges::max(ranks.gather(int(pendingSignal)));
  return agreedSignal;
}
