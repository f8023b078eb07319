//===- LocalRanks.cpp - Starts the ranks on this machine ------------------===//
//
// Given a signal to stop, mpirun kills its ranks within a second, before they
// can save. So it runs where a terminal's signals don't reach it, and deaf to
// those that a scheduler sends to every process. The ranks get them directly.
//
//===----------------------------------------------------------------------===//

#include "runtime/core/distributed/LocalRanks.h"

#include "runtime/core/distributed/Mpi.h"
#include "runtime/core/distributed/Signals.h"
#include "runtime/core/distributed/Starter.h"
#include "support/Environment.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/NamelessFile.h"
#include "support/Text.h"

#include <csignal>
#include <cstring>
#include <fcntl.h>
#include <pwd.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <utility>

using namespace ftc;

static void prepareLauncherVariables() {
  // The ranks say what went wrong.
  setenv("PRTE_MCA_prte_execute_quiet", "1", /*overwrite=*/0);
  // Open MPI gives up over these two, where a trainer does without.
  if (!findVariable({"HOME"})) {
    const passwd *user = getpwuid(geteuid());
    setenv("HOME", user ? user->pw_dir : "/", /*overwrite=*/1);
  }
  if (auto folder = findVariable({"TMPDIR"});
      folder && access((*folder + "/.").c_str(), W_OK) != 0)
    unsetenv("TMPDIR");
}

/// What the launcher itself prints goes to `transcript`.
[[noreturn]] static void becomeLauncher(std::vector<std::string> words,
                                        int transcript) {
  setsid();
  sigset_t deafness{};
  sigemptyset(&deafness);
  for (int number : {SIGTERM, SIGHUP, SIGUSR1})
    sigaddset(&deafness, number);
  sigprocmask(SIG_BLOCK, &deafness, nullptr);
  std::signal(SIGINT, SIG_DFL);
  prctl(PR_SET_PDEATHSIG, SIGINT);
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(transcript, STDOUT_FILENO);
  dup2(transcript, STDERR_FILENO);
  prepareLauncherVariables();

  std::vector<char *> pointers;
  pointers.reserve(words.size() + 1);
  for (std::string &word : words)
    pointers.push_back(word.data());
  pointers.push_back(nullptr);
  execvp(pointers[0], pointers.data());
  dprintf(transcript, "%s; install Open MPI's programs", std::strerror(errno));
  _exit(2);
}

/// Passes on this process's signals, and gives the launcher's exit status.
static int awaitLauncher(pid_t launcher, Starter &starter) {
  int status = 0;
  for (bool isCancelled = false; waitpid(launcher, &status, WNOHANG) == 0;) {
    starter.admitRanks();
    if (int signal = getPendingSignal()) {
      starter.signalRanks(signal);
      // Nothing is lost before the ranks have begun.
      if (starter.countRanks() == 0 && !std::exchange(isCancelled, true))
        kill(launcher, SIGINT);
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

int ftc::runLocalRanks(int count, std::span<const char *const> arguments) {
  std::vector<std::string> words{
      mpi::findLauncher(),
      "-n",
      std::to_string(count),
      "--host",
      fmt::format("localhost:{}", count),
      "--bind-to",
      "none",
      "--oversubscribe",
      "--allow-run-as-root",
      std::filesystem::read_symlink("/proc/self/exe")};
  for (const char *argument : arguments)
    words.push_back(Starter::escapeArgument(argument));
  Starter starter;
  int transcript = createNamelessFile();
  deferSignals();
  pid_t launcher = fork();
  if (launcher < 0)
    fail("cannot start the ranks: {}", std::strerror(errno));
  if (launcher == 0) {
    starter.advertise();
    becomeLauncher(words, transcript);
  }

  int status = awaitLauncher(launcher, starter);
  if (status == 0 || starter.heardOfEnd())
    return status;
  if (int signal = getPendingSignal())
    return 128 + signal;
  if (std::cmp_less(starter.countRanks(), count)) {
    std::string said = readBytes(fmt::format("/proc/self/fd/{}", transcript));
    std::erase(said, '\0');
    fail("{} cannot start the ranks (status {}):\n{}", words[0], status,
         trimSpace(said));
  }
  for (int signal : {SIGINT, SIGTERM, SIGHUP, SIGUSR1})
    if (status == 128 + signal)
      return status;
  fail("a rank died ({}), so the others were stopped; run again to continue "
       "from the last checkpoint",
       status > 128 && status < 128 + NSIG ? strsignal(status - 128)
                                           : fmt::format("status {}", status));
}
