//===- Files.h - Reading and writing files, with every error checked ------===//

#ifndef FTC_SUPPORT_FILES_H
#define FTC_SUPPORT_FILES_H

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace ftc {

// A file that can't be opened for reading is refused (status 2). An error
// while writing is a failure (status 1).

/// The bytes of a file or pipe, untouched.
std::string readBytes(const std::filesystem::path &path);

/// The text of a file as UTF-8 with `\n` line ends and no byte order mark,
/// whether it was saved as UTF-8 or UTF-16, with LF, CRLF or CR.
std::string readText(const std::filesystem::path &path);

/// The offset of the first byte that is not valid UTF-8, or `npos`.
size_t findInvalidUtf8(std::string_view text);

/// A regular file, mapped read-only.
class MappedFile {
public:
  explicit MappedFile(const std::filesystem::path &path);
  MappedFile(MappedFile &&other) noexcept;
  MappedFile &operator=(MappedFile &&other) noexcept;
  ~MappedFile();

  std::string_view bytes() const { return contents; }

  /// Lets the system take back the memory under `part`, a range of `bytes()`
  /// that has been read. It stays readable.
  void release(std::string_view part) const;

private:
  std::string_view contents;
};

/// Reads a text file line by line, decoded as `readText` does. Only a UTF-16
/// file or a pipe is held in memory whole.
class LineReader {
public:
  explicit LineReader(const std::filesystem::path &path);
  LineReader(const LineReader &) = delete;

  /// The next line without its end, valid as long as the reader.
  std::optional<std::string_view> next();

  /// The number, from 1, of the line that `next` returned last.
  size_t lineNumber() const { return line; }

  /// The text that `next` has not returned yet, with its own line ends.
  std::string_view remaining() const { return rest; }

private:
  std::optional<MappedFile> mapped;
  std::string decoded;
  std::string_view rest;
  size_t line = 0;
};

/// An unbuffered file being written.
class OutputFile {
public:
  enum class Mode { Truncate, Append };

  explicit OutputFile(std::filesystem::path path, Mode mode = Mode::Truncate);
  OutputFile(const OutputFile &) = delete;
  OutputFile &operator=(const OutputFile &) = delete;
  /// Closes without a check, for unwinding. Call `close` otherwise.
  ~OutputFile();

  void write(std::string_view bytes);
  void write(const void *data, size_t size) {
    write({static_cast<const char *>(data), size});
  }

  /// Waits until what was written is on the disk.
  void sync();

  /// Syncs and closes.
  void close();

private:
  std::filesystem::path path;
  int descriptor;
};

/// Creates a folder and its parents, unless it exists.
void createFolders(const std::filesystem::path &path);

/// Writes and syncs a file in place.
void writeFile(const std::filesystem::path &path, std::string_view bytes);

/// Writes a file so that a reader, even after a crash, finds either the old
/// contents or the new.
void replaceFile(const std::filesystem::path &path, std::string_view bytes);

/// Removes a file, if it exists.
void removeFile(const std::filesystem::path &path);

/// Waits until a file's contents, or a folder's list of names, is on the disk.
void syncPath(const std::filesystem::path &path);

/// Renames a file or folder atomically, and syncs the folder that it lands in.
void renameDurably(const std::filesystem::path &from,
                   const std::filesystem::path &to);

} // namespace ftc

#endif // FTC_SUPPORT_FILES_H
