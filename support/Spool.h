//===- Spool.h - Bytes that may be too many for memory --------------------===//

#ifndef FTC_SUPPORT_SPOOL_H
#define FTC_SUPPORT_SPOOL_H

#include "support/Files.h"

#include <atomic>

namespace ftc {

/// Bytes that stay in memory while they are few, and are otherwise mapped from
/// a file: a given one, or a nameless one in `TMPDIR`.
class Spool {
public:
  Spool() = default;
  /// Can't be appended to.
  explicit Spool(MappedFile file) : mapped(std::move(file)) {}
  Spool(const Spool &) = delete;
  ~Spool();

  /// Ends the life of earlier views.
  void append(std::string_view more);

  size_t size() const { return fileSize() + pending.size(); }
  std::string_view bytes();

  /// Readers say what they read, in any order, so that little stays resident.
  void noteRead(std::string_view part);

  /// Lets the system take all of it back. It stays readable.
  void release() const;

private:
  size_t fileSize() const { return mapped ? mapped->bytes().size() : 0; }
  void flush();

  std::optional<MappedFile> mapped;
  /// What follows the file's bytes.
  std::string pending;
  int descriptor = -1;
  std::atomic<uintptr_t> lastWindow = 0, windowsRead = 0;
};

} // namespace ftc

#endif // FTC_SUPPORT_SPOOL_H
