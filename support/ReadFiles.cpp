//===- ReadFiles.cpp - Reading files, however they were saved -------------===//

#include "support/Error.h"
#include "support/Files.h"
#include "support/Recode.h"
#include "support/Text.h"

#include <cstring>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <utf8proc.h>
#include <utility>

namespace fs = std::filesystem;

namespace ftc {
namespace {

struct InputDescriptor {
  explicit InputDescriptor(const fs::path &path) {
    std::error_code ignored;
    if (fs::is_directory(path, ignored))
      refuse("{}: is a folder, but a file is needed", path.string());
    number = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    if (number < 0)
      refuse("{}: can't be read: {}", path.string(), std::strerror(errno));
  }
  InputDescriptor(const InputDescriptor &) = delete;
  ~InputDescriptor() { close(number); }

  int number;
};

} // namespace

static void checkDocumentSize(const fs::path &path, size_t bytes) {
  if (bytes > maxDocumentBytes)
    refuse("{}: is larger than {} MiB, which no file of its kind is; check "
           "that it is the right file",
           path.string(), maxDocumentBytes >> 20);
}

std::string readBytes(const fs::path &path) {
  InputDescriptor file(path);
  std::string bytes;
  std::array<char, 1 << 16> block;
  while (ssize_t count = read(file.number, block.data(), block.size())) {
    if (count > 0)
      bytes.append(block.data(), count);
    else if (errno != EINTR)
      fail("{}: reading failed: {}", path.string(), std::strerror(errno));
    checkDocumentSize(path, bytes.size());
  }
  return bytes;
}

MappedFile::MappedFile(const fs::path &path) {
  InputDescriptor file(path);
  struct stat status;
  if (fstat(file.number, &status) != 0 || !S_ISREG(status.st_mode))
    refuse("{}: is not a regular file", path.string());
  if (status.st_size == 0)
    return;
  void *start =
      mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file.number, 0);
  if (start == MAP_FAILED)
    fail("{}: mapping failed: {}", path.string(), std::strerror(errno));
  contents = {static_cast<char *>(start), static_cast<size_t>(status.st_size)};
}

MappedFile::MappedFile(MappedFile &&other) noexcept
    : contents(std::exchange(other.contents, {})) {}

MappedFile &MappedFile::operator=(MappedFile &&other) noexcept {
  std::swap(contents, other.contents);
  return *this;
}

MappedFile::~MappedFile() {
  if (!contents.empty())
    munmap(const_cast<char *>(contents.data()), contents.size());
}

void MappedFile::release(std::string_view part) const {
  if (part.empty())
    return;
  size_t intoPage = (part.data() - contents.data()) % getpagesize();
  madvise(const_cast<char *>(part.data()) - intoPage, part.size() + intoPage,
          MADV_DONTNEED);
}

size_t findInvalidUtf8(std::string_view text) {
  const auto *bytes = reinterpret_cast<const uint8_t *>(text.data());
  for (size_t i = 0; i < text.size();) {
    int32_t codePoint;
    ssize_t length =
        bytes[i] < 0x80
            ? 1
            : utf8proc_iterate(bytes + i, text.size() - i, &codePoint);
    if (length < 0)
      return i;
    i += length;
  }
  return text.npos;
}

LineReader::LineReader(const fs::path &path) {
  std::error_code ignored;
  if (fs::is_regular_file(path, ignored))
    rest = mapped.emplace(path).bytes();
  else
    rest = decoded = readBytes(path);
  checkDocumentSize(path, rest.size());
  std::optional<std::string> encoding = takeEncoding(rest);
  if (!encoding)
    return;
  std::string text;
  recode(rest, *encoding, path,
         [&](std::string_view piece, std::string_view) { text += piece; });
  rest = decoded = std::move(text);
}

std::optional<std::string_view> LineReader::next() {
  if (rest.empty())
    return std::nullopt;
  ++line;
  return takeLine(rest);
}

std::string readText(const fs::path &path) {
  LineReader reader(path);
  bool endsLine =
      reader.remaining().ends_with('\n') || reader.remaining().ends_with('\r');
  std::string text;
  text.reserve(reader.remaining().size());
  while (std::optional<std::string_view> line = reader.next()) {
    text += *line;
    if (endsLine || !reader.remaining().empty())
      text += '\n';
  }
  return text;
}

} // namespace ftc
