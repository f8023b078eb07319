//===- WriteFiles.cpp - Writing files that survive a crash ----------------===//

#include "support/Error.h"
#include "support/Files.h"
#include "support/Ownership.h"

#include <cstring>
#include <fcntl.h>
#include <unistd.h>
#include <utility>

namespace fs = std::filesystem;

namespace ftc {

static std::string explainWriteError(int error) {
  std::string cause = std::strerror(error);
  if (error == ENOSPC || error == EDQUOT)
    return cause + "; make room, and run the command again";
  return error == EIO ? cause + "; check the disk, and run the command again"
                      : cause;
}

[[noreturn]] static void failWriting(const fs::path &path, int error = errno) {
  fail("{}: can't be written: {}", path.string(), explainWriteError(error));
}

/// Returns the error, or 0. Pipes and some network folders can't be synced,
/// which is no reason to stop.
static int syncDescriptor(int descriptor) {
  if (fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP)
    return 0;
  return errno;
}

OutputFile::OutputFile(fs::path path, Mode mode) : path(std::move(path)) {
  requireClaim(this->path);
  int flags = O_WRONLY | O_CREAT | O_CLOEXEC;
  flags |= mode == Mode::Append ? O_APPEND : O_TRUNC;
  descriptor = open(this->path.c_str(), flags, 0666);
  if (descriptor < 0)
    failWriting(this->path);
}

OutputFile::~OutputFile() {
  if (descriptor >= 0)
    ::close(descriptor);
}

void OutputFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    if (count >= 0)
      bytes.remove_prefix(count);
    else if (errno != EINTR)
      failWriting(path);
  }
}

void OutputFile::sync() {
  if (int error = syncDescriptor(descriptor))
    failWriting(path, error);
}

void OutputFile::close() {
  sync();
  if (::close(std::exchange(descriptor, -1)) != 0 && errno != EINTR)
    failWriting(path);
}

void createFolders(const fs::path &path) {
  requireClaim(path);
  std::error_code error;
  fs::create_directories(path, error);
  if (error)
    fail("{}: the folder can't be created: {}", path.string(),
         explainWriteError(error.value()));
}

void writeFile(const fs::path &path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.close();
}

void replaceFile(const fs::path &path, std::string_view bytes) {
  // A run's folder is cleared of such names, should a crash leave one.
  fs::path staged = path.parent_path() / fmt::format(".ftc-{}-{}", getpid(),
                                                     path.filename().string());
  try {
    writeFile(staged, bytes);
    renameDurably(staged, path);
  } catch (...) {
    unlink(staged.c_str());
    throw;
  }
}

void removeFile(const fs::path &path) {
  requireClaim(path);
  if (unlink(path.c_str()) != 0 && errno != ENOENT)
    fail("{}: can't be removed: {}", path.string(), std::strerror(errno));
}

void syncPath(const fs::path &path) {
  int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    failWriting(path);
  int error = syncDescriptor(descriptor);
  close(descriptor);
  if (error)
    failWriting(path, error);
}

void renameDurably(const fs::path &from, const fs::path &to) {
  requireClaim(to);
  if (std::rename(from.c_str(), to.c_str()) != 0)
    failWriting(to);
  syncPath(to.has_parent_path() ? to.parent_path() : ".");
}

} // namespace ftc
