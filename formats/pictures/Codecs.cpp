//===- Codecs.cpp - What the decoders share -------------------------------===//

#include "formats/pictures/Codecs.h"

#include "support/Error.h"

using namespace ftc;

ClaimedSize::ClaimedSize(uint64_t height, uint64_t width, int channels)
    : height(int(height)), width(int(width)), channels(channels) {
  constexpr double mostValues = 1 << 30;
  if (height == 0 || width == 0 || channels == 0)
    refuse("it is damaged: it has no pixels");
  if (double(height) * double(width) * channels > mostValues)
    refuse("at {} x {} pixels it is too large; cut it into tiles", height,
           width);
}

SharedLibrary ftc::loadCodec(const char *name, const char *package) {
  SharedLibrary library(name);
  if (!library)
    fail("cannot load {}; install {}", library.getProblem(), package);
  return library;
}

Turn ftc::readExifTurn(std::string_view exif) {
  constexpr size_t orientationTag = 0x112, entryBytes = 12;
  auto read = [&](size_t offset, size_t bytes) {
    size_t value = 0;
    for (size_t i = 0; i < bytes && offset + bytes <= exif.size(); ++i)
      value = value << 8 |
              uint8_t(exif[offset + (exif[0] == 'M' ? i : bytes - 1 - i)]);
    return value;
  };
  size_t table = read(4, 4);
  for (size_t i = 0; i < read(table, 2); ++i)
    if (size_t entry = table + 2 + i * entryBytes;
        read(entry, 2) == orientationTag)
      return Turn::fromOrientation(int(read(entry + 8, 2)));
  return {};
}
