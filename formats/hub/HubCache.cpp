//===- HubCache.cpp - One repository in the Hugging Face cache ------------===//

#include "formats/hub/HubCache.h"

#include "support/Environment.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/Text.h"

#include <cstring>
#include <fcntl.h>
#include <iostream>
#include <sys/file.h>
#include <unistd.h>

namespace fs = std::filesystem;

namespace ftc {
namespace {

/// The lock that Python's `filelock` takes. It ends with its process.
class BlobLock {
public:
  explicit BlobLock(const fs::path &path) {
    createFolders(path.parent_path());
    descriptor = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0664);
    if (descriptor < 0)
      fail("{}: can't be written: {}; set HF_HOME to a folder of your own",
           path.string(), std::strerror(errno));
    held = flock(descriptor, LOCK_EX | LOCK_NB) == 0;
    if (held || errno != EWOULDBLOCK)
      return;
    std::cerr << "waiting for another process to download the same file\n";
    held = flock(descriptor, LOCK_EX) == 0;
  }
  BlobLock(const BlobLock &) = delete;
  ~BlobLock() { close(descriptor); }

  /// False on a file system without locks.
  bool isHeld() const { return held; }

private:
  int descriptor;
  bool held;
};

} // namespace

static fs::path expandHome(const std::string &path) {
  if (!path.starts_with("~/"))
    return fs::absolute(path);
  return fs::absolute(findVariable({"HOME"}).value_or(".")) / path.substr(2);
}

fs::path hubHome() {
  if (std::optional<std::string> home = findVariable({"HF_HOME"}))
    return expandHome(*home);
  return expandHome(findVariable({"XDG_CACHE_HOME"}).value_or("~/.cache")) /
         "huggingface";
}

fs::path hubCacheRoot() {
  auto root = findVariable({"HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"});
  return root ? expandHome(*root) : hubHome() / "hub";
}

bool isCommitHash(std::string_view text) {
  return text.size() == 40 &&
         text.find_first_not_of("0123456789abcdef") == text.npos;
}

/// Writes what only saves a later request, so a read-only cache still serves.
static void recordIfWritable(const fs::path &path, std::string_view contents) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  if (access(path.parent_path().c_str(), W_OK) == 0)
    replaceFile(path, contents);
}

HubCache::HubCache(const fs::path &root, const HubId &id) {
  std::string name = id.name;
  if (size_t slash = name.find('/'); slash != name.npos)
    name.replace(slash, 1, "--");
  folder = root / ((id.isModel() ? "models--" : "datasets--") + name);
  locks = root / ".locks" / folder.filename();
}

std::optional<std::string>
HubCache::findCommit(const std::string &revision) const {
  fs::path reference = folder / "refs" / revision;
  std::error_code ignored;
  if (!fs::is_regular_file(reference, ignored))
    return std::nullopt;
  std::string commit = trimSpace(readBytes(reference));
  return isCommitHash(commit) ? std::optional(commit) : std::nullopt;
}

void HubCache::recordCommit(const std::string &revision,
                            const std::string &commit) const {
  if (findCommit(revision) != commit)
    recordIfWritable(folder / "refs" / revision, commit);
}

std::optional<fs::path> HubCache::findFile(const std::string &commit,
                                           const std::string &file) const {
  fs::path path = folder / "snapshots" / commit / file;
  std::error_code ignored;
  return fs::exists(path, ignored) ? std::optional(path) : std::nullopt;
}

bool HubCache::isKnownAbsent(const std::string &commit,
                             const std::string &file) const {
  std::error_code ignored;
  return fs::is_regular_file(folder / ".no_exist" / commit / file, ignored);
}

void HubCache::recordAbsent(const std::string &commit,
                            const std::string &file) const {
  recordIfWritable(folder / ".no_exist" / commit / file, "");
}

/// Its suffix keeps a search for the file from finding this instead.
static fs::path locateUnfinishedMark(const fs::path &folder,
                                     const std::string &commit,
                                     const std::string &file) {
  return folder / ".unfinished" / commit / (file + ".mark");
}

bool HubCache::isUnfinished(const std::string &commit,
                            const std::string &file) const {
  std::error_code ignored;
  return fs::is_regular_file(locateUnfinishedMark(folder, commit, file),
                             ignored);
}

fs::path
HubCache::addFile(const std::string &commit, const std::string &file,
                  const std::string &etag,
                  const std::function<void(const fs::path &)> &download) const {
  fs::path blob = folder / "blobs" / etag;
  fs::path link = folder / "snapshots" / commit / file;
  BlobLock lock(locks / (etag + ".lock"));
  if (fs::exists(link))
    return link;
  fs::path mark = locateUnfinishedMark(folder, commit, file);
  if (!fs::exists(blob)) {
    recordIfWritable(mark, "");
    createFolders(blob.parent_path());
    fs::path partial = blob;
    partial += lock.isHeld() ? "" : fmt::format(".{}", getpid());
    partial += ".incomplete";
    download(partial);
    renameDurably(partial, blob);
  }

  createFolders(link.parent_path());
  std::error_code error;
  fs::remove(link, error); // It dangles if its blob was deleted.
  fs::create_symlink(blob.lexically_relative(link.parent_path()), link, error);
  if (error && !fs::exists(link)) // The file system has no links.
    renameDurably(blob, link);
  fs::remove(mark, error);
  return link;
}

} // namespace ftc
