//===- Recode.cpp - Text in an encoding that the recipe names -------------===//

#include "formats/tables/Recode.h"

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

std::unique_ptr<Spool> ftc::recode(const Contents &contents,
                                   const std::string &encoding) {
  Converter converter = openConverter(encoding);
  if (!converter)
    fail("can't convert from {}", encoding);
  auto output = std::make_unique<Spool>();
  std::string block(size_t{1} << 16, 0);
  char *input = const_cast<char *>(contents.bytes.data());
  size_t inputLeft = contents.bytes.size(), line = 1;
  for (bool isDone = false; !isDone;) {
    // A last call with no input gives a letter that waited for an accent.
    isDone = inputLeft == 0;
    char *start = input, *end = block.data();
    size_t room = block.size();
    bool isStuck = iconv(converter.get(), isDone ? nullptr : &input, &inputLeft,
                         &end, &room) == size_t(-1) &&
                   errno != E2BIG;
    std::string_view text(block.data(), end);
    line += std::ranges::count(text, '\n');
    if (isStuck)
      refuse("{}:{}: is not text in {}; correct data.encoding, or save the "
             "file as UTF-8",
             contents.file, line, encoding);
    output->append(text);
    contents.spool->noteRead({start, input});
  }
  return output;
}
