//===- LocalRanks.cpp - Starts the ranks on this machine ------------------===//
//
// Given SIGINT or SIGTERM, mpirun kills its ranks within a second, before they
// can save. So it runs where a terminal's signals don't reach it, and gets
// SIGUSR1 instead, which it passes on.
//
//===----------------------------------------------------------------------===//

#include "runtime/distributed/LocalRanks.h"

#include "runtime/distributed/Mpi.h"
#include "runtime/logging/Console.h"
#include "runtime/trainer/Signals.h"
#include "support/Error.h"

#include <csignal>
#include <cstring>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace ftc;

[[noreturn]] static void becomeLauncher(std::vector<std::string> words) {
  setsid();
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  // The ranks say what went wrong.
  setenv("PRTE_MCA_prte_execute_quiet", "1", /*overwrite=*/0);
  std::vector<char *> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string &word : words)
    pointers.push_back(word.data());
  pointers.push_back(nullptr);
  execvp(pointers[0], pointers.data());
  say("error: cannot start the ranks with {}: {}; install Open MPI's programs",
      words[0], std::strerror(errno));
  _exit(2);
}

int ftc::runLocalRanks(int count, std::span<const char *const> arguments) {
  std::vector<std::string> words{
      mpi::findLauncher(),
      "-n",
      std::to_string(count),
      "--host",
      std::format("localhost:{}", count),
      "--bind-to",
      "none",
      "--oversubscribe",
      "--allow-run-as-root",

      std::filesystem::read_symlink("/proc/self/exe")};
  words.insert(words.end(), arguments.begin(), arguments.end());
  deferSignals();
  pid_t launcher = fork();
  if (launcher < 0)
    fail("cannot start the ranks: {}", std::strerror(errno));
  if (launcher == 0)
    becomeLauncher(std::move(words));

  int status = 0, signal = 0;
  while (waitpid(launcher, &status, WNOHANG) == 0) {
    if (!signal && getPendingSignal()) {
      signal = getPendingSignal();
      kill(launcher, SIGUSR1);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  int code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  if (signal && code == 128 + SIGUSR1)
    return 128 + signal;
  if (code <= 2 || code == 128 + SIGINT || code == 128 + SIGTERM ||
      code == 128 + SIGHUP || code == 128 + SIGUSR1)
    return code;
  fail("a rank died ({}), so the others were stopped; run again to continue "
       "from the last checkpoint",
       code > 128 && code < 128 + NSIG ? strsignal(code - 128)
                                       : std::format("status {}", code));
}
