//===- Ownership.cpp - What ftc may replace or remove ---------------------===//

#include "support/Ownership.h"

#include "support/Console.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/Hash.h"

#include <cstring>
#include <fcntl.h>
#include <map>
#include <mutex>
#include <set>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace ftc {

constexpr const char *lockName = ".lock", *listName = ".written";

/// From the descriptor of each lock to its folder. Checkpoints and dashboards
/// are written by threads of their own.
static std::map<int, fs::path> claims;
static std::mutex claimsMutex;

FolderClaim::FolderClaim(const fs::path &folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error)
    lock =
        open((folder / lockName).c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (lock < 0)
    refuse("cannot write to the folder {}: {}; choose another --out",
           folder.string(), error ? error.message() : std::strerror(errno));
  // Any other error is from a file system that has no locks.
  if (flock(lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(lock);
    refuse("another trainer is using {}; wait for it, or choose another --out",
           folder.string());
  }
  std::lock_guard guard(claimsMutex);
  claims[lock] = (fs::absolute(folder) / "").lexically_normal();
}

FolderClaim::~FolderClaim() {
  std::lock_guard guard(claimsMutex);
  claims.erase(lock);
  close(lock);
}

/// The open descriptor keeps another file from getting the lock's inode.
static bool isLockInPlace(int lock, const fs::path &folder) {
  struct stat held{}, present{};
  if (stat((folder / lockName).c_str(), &present) != 0)
    return errno != ENOENT && errno != ENOTDIR;
  return fstat(lock, &held) == 0 && held.st_dev == present.st_dev &&
         held.st_ino == present.st_ino;
}

/// Whether `path` lies in a folder that this process claimed, and that has been
/// removed or moved since. What is there now belongs to someone else.
static bool hasLostClaim(const fs::path &path) {
  std::error_code ignored;
  std::string whole = (fs::absolute(path, ignored) / "").lexically_normal();
  std::lock_guard guard(claimsMutex);
  return std::ranges::any_of(claims, [&](const auto &claim) {
    return whole.starts_with(claim.second.native()) &&
           !isLockInPlace(claim.first, claim.second);
  });
}

void requireClaim(const fs::path &path) {
  if (hasLostClaim(path))
    fail("{}: the run's folder was removed or moved while this trainer used "
         "it, so nothing more is written there",
         path.string());
}

bool isModelFileName(const fs::path &path) {
  static const std::set<std::string> names = {"adapter_base.json",
                                              "adapter_config.json",
                                              "adapter_model.safetensors",
                                              "added_tokens.json",
                                              "additional_chat_templates",
                                              "chat_template.jinja",
                                              "chat_template.json",
                                              "config.json",
                                              "definitions.ftc",
                                              "evaluation.json",
                                              "generation_config.json",
                                              "manifest.json",
                                              "merges.txt",
                                              "model.safetensors",
                                              "optimizer.safetensors",
                                              "prompting.json",
                                              "segmentation.json",
                                              "special_tokens_map.json",
                                              "tokenizer.json",
                                              "tokenizer.model",
                                              "tokenizer_config.json",
                                              "vocab.json"};
  return names.contains(path.filename());
}

/// That of the nearest folder above `path` which has one, or empty.
static fs::path findWrittenList(const fs::path &path) {
  std::error_code unreadable;
  for (fs::path folder = fs::absolute(path).lexically_normal();
       folder.has_relative_path();) {
    folder = folder.parent_path();
    if (fs::exists(folder / listName, unreadable))
      return folder / listName;
  }
  return {};
}

void startWrittenList(const fs::path &folder,
                      const std::function<void()> &recordEarlierFiles) {
  constexpr std::string_view mark = "complete\n";
  OutputFile list(folder / listName, OutputFile::Mode::Append);
  if (MappedFile(folder / listName).bytes().find(mark) !=
      std::string_view::npos)
    return;
  recordEarlierFiles();
  list.write(mark);
  list.close();
}

// A file has two entries. The first spares reading weights again, and the
// second knows them in a copy of the run. Only a file's last name counts, since
// folders are written under another.

static std::string getQuickEntry(const fs::path &file) {
  return hashBytes(fmt::format(
             "{} {} {}", file.filename().native(), fs::file_size(file),
             int64_t(fs::last_write_time(file).time_since_epoch().count()))) +
         '\n';
}

static std::string getFullEntry(const fs::path &file) {
  return hashBytes(file.filename().native() + hashFile(file)) + '\n';
}

static std::vector<fs::path> listFiles(const fs::path &path) {
  if (!fs::is_directory(path))
    return {path};
  std::vector<fs::path> files;
  for (const fs::directory_entry &file : fs::recursive_directory_iterator(path))
    if (!file.is_directory())
      files.push_back(file);
  return files;
}

void recordWritten(const fs::path &path) {
  fs::path list = findWrittenList(path);
  if (list.empty())
    return;
  std::string lines;
  for (const fs::path &file : listFiles(path))
    if (fs::is_regular_file(file))
      lines += getQuickEntry(file) + getFullEntry(file);
  OutputFile file(list, OutputFile::Mode::Append);
  file.write(lines);
  file.close();
}

bool wasWritten(const fs::path &path) {
  fs::path list = findWrittenList(path);
  if (list.empty() || fs::is_symlink(path) ||
      (fs::is_directory(path) && !isModelFileName(path)))
    return false;
  MappedFile known(list);
  auto isKnown = [&](const std::string &entry) {
    return known.bytes().rfind(entry) != std::string_view::npos;
  };
  return std::ranges::all_of(listFiles(path), [&](const fs::path &file) {
    return fs::is_regular_file(file) &&
           (isKnown(getQuickEntry(file)) || isKnown(getFullEntry(file)));
  });
}

static void keepAs(const fs::path &path, const fs::path &kept) {
  renameDurably(path, kept);
  say("note: ftc didn't write {} as it was, so it is kept as {}",
      path.filename().string(), kept.string());
}

void replaceOwnFile(const fs::path &path, std::string_view bytes) {
  if (findWrittenList(path).empty())
    writeFile(path.parent_path() / listName, "");
  if (fs::exists(fs::symlink_status(path)) && !wasWritten(path))
    keepAs(path, findUnusedName(path.string() + ".kept"));
  replaceFile(path, bytes);
  recordWritten(path);
}

void removeOwnFolder(const fs::path &folder, const fs::path &home) {
  requireClaim(folder);
  if (fs::is_directory(fs::symlink_status(folder))) {
    fs::path aside =
        fs::exists(home) ? findUnusedName(home.string() + ".kept") : home;
    for (const fs::path &path :
         std::vector<fs::path>(fs::directory_iterator(folder), {})) {
      fs::path name = path.filename();
      if (wasWritten(path)) {
        fs::remove_all(path);
      } else if (isModelFileName(path) || fs::exists(home / name)) {
        createFolders(aside);
        keepAs(path, aside / name);
      } else {
        createFolders(home);
        renameDurably(path, home / name);
      }
    }
  }
  fs::remove(folder);
}

bool isCompilerOutput(const fs::path &path) {
  if (!fs::exists(path))
    return true;
  if (!fs::is_regular_file(path))
    return false;
  MappedFile file(path);
  std::string_view bytes = file.bytes();
  // A trainer's plan begins so, though releases spell the rest differently.
  if (bytes.starts_with("\177ELF"))
    return bytes.find(R"({"arena)") != bytes.npos;
  return bytes.empty() || bytes.find(R"(ftc.after = ")") != bytes.npos;
}

fs::path findUnusedName(const fs::path &path) {
  for (int number = 1;; ++number)
    if (fs::path name = fmt::format("{}-{}", path.string(), number);
        !fs::exists(fs::symlink_status(name)))
      return name;
}

} // namespace ftc
