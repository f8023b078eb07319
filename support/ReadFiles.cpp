//===- ReadFiles.cpp - Reading files, however they were saved -------------===//

#include "support/Error.h"
#include "support/Files.h"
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

TextEncoding takeEncoding(std::string_view &bytes) {
  constexpr std::pair<std::string_view, TextEncoding> marks[] = {
      {"\xEF\xBB\xBF", TextEncoding::Utf8},
      {"\xFF\xFE", TextEncoding::Utf16Little},
      {"\xFE\xFF", TextEncoding::Utf16Big}};
  for (auto [mark, encoding] : marks) {
    if (bytes.starts_with(mark)) {
      bytes.remove_prefix(mark.size());
      return encoding;
    }
  }
  if (bytes.size() < 2 || (bytes[0] == 0) == (bytes[1] == 0))
    return TextEncoding::Utf8;
  return bytes[0] ? TextEncoding::Utf16Little : TextEncoding::Utf16Big;
}

void decodeUtf16(
    std::string_view bytes, TextEncoding encoding, const std::string &file,
    const std::function<void(std::string_view, std::string_view)> &take) {
  constexpr size_t pieceBytes = 1 << 16;
  size_t high = encoding == TextEncoding::Utf16Little;
  auto unitAt = [&](size_t i) -> int32_t {
    if (i + 1 >= bytes.size())
      return 0;
    return static_cast<uint8_t>(bytes[i + high]) << 8 |
           static_cast<uint8_t>(bytes[i + 1 - high]);
  };
  std::string text;
  size_t line = 1, taken = 0;
  for (size_t i = 0; i < bytes.size(); i += 2) {
    int32_t codePoint = unitAt(i);
    if ((codePoint & 0xFC00) == 0xD800 && (unitAt(i + 2) & 0xFC00) == 0xDC00) {
      i += 2;
      codePoint = 0x10000 + ((codePoint & 0x3FF) << 10 | (unitAt(i) & 0x3FF));
    }
    if (codePoint == 0 || !utf8proc_codepoint_valid(codePoint))
      refuse("{}:{}: is neither UTF-8 nor UTF-16 text; save the file as UTF-8",
             file, line);
    line += codePoint == '\n';
    std::array<uint8_t, 4> encoded;
    ssize_t length = utf8proc_encode_char(codePoint, encoded.data());
    text.append(encoded.begin(), encoded.begin() + length);
    if (text.size() >= pieceBytes || i + 2 >= bytes.size()) {
      take(std::exchange(text, {}), bytes.substr(taken, i - taken));
      taken = i;
    }
  }
}

std::string_view takeLine(std::string_view &text) {
  std::string_view line(text.begin(), std::ranges::find_if(text, [](char c) {
                          return c == '\n' || c == '\r';
                        }));
  text.remove_prefix(line.size());
  text.remove_prefix(text.starts_with("\r\n") ? 2 : !text.empty());
  return line;
}

LineReader::LineReader(const fs::path &path) {
  std::error_code ignored;
  if (fs::is_regular_file(path, ignored))
    rest = mapped.emplace(path).bytes();
  else
    rest = decoded = readBytes(path);
  checkDocumentSize(path, rest.size());
  TextEncoding encoding = takeEncoding(rest);
  if (encoding == TextEncoding::Utf8)
    return;
  std::string text;
  decodeUtf16(rest, encoding, path,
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
