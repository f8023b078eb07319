//===- CacheFolder.h - Results that are kept between runs -----------------===//

#ifndef FTC_SUPPORT_CACHEFOLDER_H
#define FTC_SUPPORT_CACHEFOLDER_H

#include "support/Files.h"

#include <functional>

namespace ftc {

/// `XDG_CACHE_HOME`, or its default. Empty if there is no home folder.
std::filesystem::path getCacheHome();

/// A folder of `$XDG_CACHE_HOME/ftc`. It only ever saves time: an entry that is
/// damaged is not found, and one that can't be written is not kept. Only its
/// owner can read it, and several of their processes may share it. Beyond
/// `FTC_CACHE_GB`, the longest unused goes.
///
/// A key is any text that holds all that decides the entry.
class CacheFolder {
public:
  explicit CacheFolder(std::string_view name);

  struct Entry {
    MappedFile file;
    /// What was stored: the start of the file.
    std::string_view contents;
  };
  std::optional<Entry> find(std::string_view key) const;

  void store(std::string_view key, std::string_view contents) const;

  /// For contents that are too large for memory. `produce` is called for one
  /// piece after another, until it gives an empty one.
  void store(std::string_view key, uint64_t size,
             const std::function<std::string_view()> &produce) const;

private:
  void makeRoomFor(uint64_t size) const;

  /// Empty if nothing is to be cached.
  std::filesystem::path folder;
  uint64_t limit;
};

} // namespace ftc

#endif // FTC_SUPPORT_CACHEFOLDER_H
