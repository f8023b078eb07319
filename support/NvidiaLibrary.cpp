//===- NvidiaLibrary.cpp - Finding NVRTC, cuBLASLt and cuDNN --------------===//

#include "support/NvidiaLibrary.h"

#include "CudaToolkit.h"
#include "support/Environment.h"
#include "support/Error.h"

#include <csignal>
#include <fmt/ranges.h>
#include <glob.h>
#include <set>
#include <sstream>
#include <sys/wait.h>
#include <unistd.h>

using namespace ftc;

namespace fs = std::filesystem;

/// The entries of a variable such as PATH.
static std::vector<std::string> splitVariable(const char *name) {
  std::vector<std::string> entries;
  std::istringstream text(findVariable({name}).value_or(""));
  for (std::string entry; std::getline(text, entry, ':');)
    if (!entry.empty())
      entries.push_back(entry);
  return entries;
}

/// The paths under `folder` that fit `pattern`.
static std::vector<std::string> expandPattern(const std::string &folder,
                                              const std::string &pattern) {
  std::string escaped;
  for (char c : folder)
    escaped += c == '/' ? std::string{c} : std::string{'\\', c};
  glob_t found{};
  glob((escaped + "/" + pattern).c_str(), 0, nullptr, &found);
  std::vector<std::string> paths(found.gl_pathv,
                                 found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

/// Each ends in a slash, but for the empty one that leaves it to the loader.
static std::vector<std::string> listLibraryFolders() {
  std::vector<std::string> folders;
  if (findVariable({"FTC_CUDA_PATH"})) {
    for (const std::string &folder : splitVariable("FTC_CUDA_PATH"))
      folders.push_back(folder + "/");
    return folders;
  }
  folders.emplace_back();
  auto add = [&](const std::string &root, const std::string &pattern) {
    if (!root.empty())
      for (const std::string &folder : expandPattern(root, pattern))
        folders.push_back(folder + "/");
  };
  auto read = [](const char *name) {
    return findVariable({name}).value_or("");
  };

  for (const std::string &toolkit :
       {std::string(FTC_CUDA_ROOT), read("CUDA_HOME"),
        std::string("/usr/local/cuda")})
    for (const char *folder : {"lib64", "lib"})
      add(toolkit, folder);

  // No Python runs here, so look where each one would keep its packages.
  const std::string wheels = "nvidia/*/lib",
                    packages = "lib/python3*/*-packages/" + wheels;
  for (const std::string &folder : splitVariable("PYTHONPATH"))
    add(folder, wheels);
  add(read("VIRTUAL_ENV"), packages);
  add(read("CONDA_PREFIX"), packages);
  add(read("HOME"), ".local/" + packages);
  for (const std::string &folder : splitVariable("PATH"))
    add(folder, "../" + packages);
  return folders;
}

SharedLibrary ftc::findNvidiaLibrary(const std::vector<std::string> &names) {
  SharedLibrary broken;
  for (const std::string &folder : listLibraryFolders())
    for (const std::string &name : names) {
      SharedLibrary library(folder + name);
      if (library)
        return library;
      std::error_code absent;
      if (!folder.empty() && fs::exists(folder + name, absent))
        broken = library;
    }
  return broken;
}

SharedLibrary ftc::loadNvidiaLibrary(std::string_view title,
                                     const std::vector<std::string> &names) {
  SharedLibrary library = findNvidiaLibrary(names);
  if (library)
    return library;
  if (!library.getProblem().empty())
    refuse("cannot load {}: {}", title, library.getProblem());
  std::string files = fmt::to_string(fmt::join(names, " or "));
  if (auto only = findVariable({"FTC_CUDA_PATH"}))
    refuse("cannot find {} ({}) in FTC_CUDA_PATH, which is {}; add its folder, "
           "or unset the variable",
           title, files, *only);
  refuse("cannot find {} ({}) on the loader's path, in a CUDA toolkit or among "
         "Python's packages; install it, or add its folder to LD_LIBRARY_PATH",
         title, files);
}

std::vector<std::string> ftc::listNvidiaLibraries(const std::string &name) {
  std::vector<std::string> libraries;
  std::set<fs::path> seen;
  for (const std::string &folder : listLibraryFolders()) {
    std::error_code absent;
    fs::path file = fs::canonical(folder + name, absent);
    if (folder.empty() || (!absent && seen.insert(file).second))
      libraries.push_back(folder + name);
  }
  return libraries;
}

std::optional<size_t>
ftc::askWithoutLoading(const std::function<size_t()> &ask) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0)
    return std::nullopt;
  size_t answer = 0;
  pid_t child = fork();
  if (child == 0) {
    // Another thread may have held a lock at the fork, which is never released.
    constexpr unsigned patienceSeconds = 60;
    std::signal(SIGALRM, SIG_DFL);
    alarm(patienceSeconds);
    try {
      answer = ask();
      _exit(write(ends[1], &answer, sizeof answer) < 0);
    } catch (...) {
      _exit(1);
    }
  }
  close(ends[1]);
  ssize_t bytes = TEMP_FAILURE_RETRY(read(ends[0], &answer, sizeof answer));
  close(ends[0]);
  if (child > 0)
    TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  return bytes == sizeof answer ? std::optional(answer) : std::nullopt;
}

void ftc::loadNeighbours(const SharedLibrary &library,
                         const std::string &pattern) {
  // A library stays loaded when its object goes.
  std::string folder = library.getPath().parent_path();
  for (const std::string &path : expandPattern(folder, pattern))
    static_cast<void>(SharedLibrary(path));
}

fs::path ftc::findCudaHeaders(const fs::path &library) {
  std::vector<fs::path> candidates;
  // A toolkit and CUDA 13's wheels have the first, and CUDA 12's the second.
  auto addBeside = [&](const fs::path &folder) {
    for (const char *headers : {"../include", "../../cuda_runtime/include"})
      candidates.push_back(folder / headers);
  };
  addBeside(library.parent_path());
  addBeside(fs::weakly_canonical(library).parent_path());
  for (const std::string &folder : listLibraryFolders())
    if (!folder.empty())
      addBeside(folder);
  candidates.emplace_back(FTC_CUDA_INCLUDE);
  for (const fs::path &candidate : candidates)
    if (std::error_code absent; fs::exists(candidate / "cuda_bf16.h", absent))
      return fs::canonical(candidate);
  refuse("cuda_bf16.h is not beside {}; install the CUDA runtime's headers",
         library.string());
}
