//===- Recode.cpp - Text in other encodings, through iconv ----------------===//

#include "support/Recode.h"

#include "support/Error.h"

// The C library's own. conda's <iconv.h> would rename these to those of
// libiconv, which every trainer would then need.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {
void *iconv_open(const char *to, const char *from);
size_t iconv(void *converter, char **input, size_t *inputLeft, char **output,
             size_t *outputLeft);
int iconv_close(void *converter);
}
// NOLINTEND(readability-identifier-naming)

using namespace ftc;

using Converter = std::unique_ptr<void, decltype(&iconv_close)>;

/// Null if there is no such encoding.
static Converter openConverter(const std::string &encoding) {
  // An empty name would mean the locale's.
  void *converter =
      encoding.empty() ? nullptr : iconv_open("UTF-8", encoding.c_str());
  return {reinterpret_cast<intptr_t>(converter) == -1 ? nullptr : converter,
          iconv_close};
}

bool ftc::isKnownEncoding(const std::string &encoding) {
  return openConverter(encoding) != nullptr;
}

std::optional<std::string> ftc::takeEncoding(std::string_view &bytes) {
  auto takeMark = [&](std::string_view mark) {
    bool isThere = bytes.starts_with(mark);
    bytes.remove_prefix(isThere ? mark.size() : 0);
    return isThere;
  };
  if (takeMark("\xFF\xFE"))
    return "UTF-16LE";
  if (takeMark("\xFE\xFF"))
    return "UTF-16BE";
  if (takeMark("\xEF\xBB\xBF") || bytes.size() < 2 || !bytes[0] == !bytes[1])
    return std::nullopt;
  return bytes[0] ? "UTF-16LE" : "UTF-16BE";
}

void ftc::recode(
    std::string_view bytes, const std::string &encoding,
    const std::string &file,
    const std::function<void(std::string_view, std::string_view)> &take) {
  Converter converter = openConverter(encoding);
  if (!converter)
    fail("{}: this system can't convert from {}", file, encoding);
  std::string block(size_t{1} << 16, 0);
  char *input = const_cast<char *>(bytes.data());
  size_t inputLeft = bytes.size(), line = 1;
  for (bool isDone = false; !isDone;) {
    // A last call with no input gives a letter that waited for an accent.
    isDone = inputLeft == 0;
    char *start = input, *end = block.data();
    size_t room = block.size();
    bool isStuck = iconv(converter.get(), isDone ? nullptr : &input, &inputLeft,
                         &end, &room) == size_t(-1) &&
                   errno != E2BIG;
    std::string_view text(block.data(), std::find(block.data(), end, '\0'));
    line += std::ranges::count(text, '\n');
    if (isStuck || text.end() != end)
      refuse("{}:{}: is not text in {}; save the file as UTF-8{}", file, line,
             encoding,
             encoding.starts_with("UTF-16") ? ""
                                            : ", or correct data.encoding");
    take(text, {start, input});
  }
}
