//===- TemporaryPath.h - A file or folder that is removed afterwards ------===//

#ifndef FTC_PASSES_TEMPORARYPATH_H
#define FTC_PASSES_TEMPORARYPATH_H

#include "support/Error.h"

#include "llvm/ADT/SmallString.h"
#include "llvm/Support/FileSystem.h"

#include <filesystem>

namespace ftc {

/// Removes whatever is at `path` when it ends.
struct TemporaryPath {
  explicit TemporaryPath(std::filesystem::path path) : path(std::move(path)) {}
  TemporaryPath(const TemporaryPath &) = delete;
  ~TemporaryPath() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  /// A new folder in `TMPDIR`, whose name begins with `prefix`.
  static TemporaryPath createFolder(const char *prefix) {
    llvm::SmallString<128> name;
    if (auto error = llvm::sys::fs::createUniqueDirectory(prefix, name))
      fail("can't make a temporary folder: {}. Set TMPDIR", error.message());
    return TemporaryPath(name.c_str());
  }

  const std::filesystem::path path;
};

} // namespace ftc

#endif // FTC_PASSES_TEMPORARYPATH_H
