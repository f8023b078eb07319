//===- DiskFaults.cpp - A disk that fails when it is told to --------------===//
//
// Preloaded into a trainer, it counts the calls that change anything in one
// folder, and spoils one of them. test/harness/faults.py has the switches.
//
//===----------------------------------------------------------------------===//

#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <dlfcn.h>
#include <fcntl.h>
#include <filesystem>
#include <string>
#include <sys/stat.h>
#include <unistd.h>

static std::string readFaultSwitch(const std::string &name) {
  const char *value = std::getenv(("FTC_FAULT_" + name).c_str());
  return value ? value : "";
}

static std::string findPathOf(int descriptor) {
  std::error_code unknown;
  return std::filesystem::read_symlink(
      "/proc/self/fd/" + std::to_string(descriptor), unknown);
}

/// Whether the call must fail, in which case `errno` is set.
static bool strikes(const char *call, const std::string &path) {
  std::string folder = readFaultSwitch("FOLDER"),
              kind = readFaultSwitch("KIND");
  if (folder.empty() || !path.starts_with(folder))
    return false;
  if (FILE *log = std::fopen(readFaultSwitch("LOG").c_str(), "a")) {
    std::fprintf(log, "%s %s\n", call, path.c_str());
    std::fclose(log);
  }
  static std::atomic<int> calls = 0;
  int number = ++calls, chosen = std::stoi(readFaultSwitch("CALL"));
  if (kind == "kill" && number == chosen)
    std::raise(SIGKILL);
  if (kind == "stall" && number == chosen)
    sleep(10);
  errno = kind == "full" ? ENOSPC : EIO;
  return kind == "full" ? number >= chosen : kind == "fail" && number == chosen;
}

#define FTC_REAL(name)                                                         \
  reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
ssize_t write(int descriptor, const void *bytes, size_t count) {
  if (!strikes("write", findPathOf(descriptor)))
    return FTC_REAL(write)(descriptor, bytes, count);
  int error = errno;
  // A write that fails may well have been begun.
  FTC_REAL(write)(descriptor, bytes, count / 2);
  errno = error;
  return -1;
}

int fsync(int descriptor) {
  return strikes("sync", findPathOf(descriptor)) ? -1
                                                 : FTC_REAL(fsync)(descriptor);
}

int mkdir(const char *path, mode_t mode) noexcept {
  return strikes("mkdir", path) ? -1 : FTC_REAL(mkdir)(path, mode);
}

int rename(const char *from, const char *to) noexcept {
  return strikes("rename", to) ? -1 : FTC_REAL(rename)(from, to);
}

int renameat2(int fromFolder, const char *from, int toFolder, const char *to,
              unsigned flags) noexcept {
  if (!readFaultSwitch("NO_EXCHANGE").empty()) {
    errno = EINVAL;
    return -1;
  }
  return strikes("rename", to)
             ? -1
             : FTC_REAL(renameat2)(fromFolder, from, toFolder, to, flags);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
