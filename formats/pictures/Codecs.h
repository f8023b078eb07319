//===- Codecs.h - One decoder for each format -----------------------------===//

#ifndef FTC_FORMATS_PICTURES_CODECS_H
#define FTC_FORMATS_PICTURES_CODECS_H

#include "formats/pictures/Raster.h"
#include "support/SharedLibrary.h"

// NOLINTBEGIN(bugprone-macro-parentheses): it is no expression.
/// Declares a member that points to a function of the member `library`.
#define FTC_IMPORT(name)                                                       \
  decltype(::name) *name = library.get<decltype(::name)>(#name)
// NOLINTEND(bugprone-macro-parentheses)

namespace ftc {

/// The size in a file's header, which its data may not bear out.
struct ClaimedSize {
  /// Refuses a size that no file of a data set has.
  ClaimedSize(uint64_t height, uint64_t width, int channels);

  size_t countValues() const { return size_t(height) * width * channels; }

  /// Whether to read the file through once, keeping nothing, before the claim
  /// is given memory.
  bool needsTrial() const { return countValues() > size_t{1} << 26; }

  Grid<uint16_t> allocate() const { return {height, width, channels}; }

  int height, width, channels;
};

// Each loads its library on first use. A refusal doesn't name the file.
Raster decodePng(std::string_view bytes, const SizeListener &listener);
Raster decodeJpeg(std::string_view bytes, const SizeListener &listener);
Raster decodeTiff(const std::filesystem::path &path,
                  const SizeListener &listener);

/// Fails, naming `package`, if the library is not installed.
SharedLibrary loadCodec(const char *name, const char *package);

/// The orientation in a block of EXIF data. Upright if it is absent or damaged.
Turn readExifTurn(std::string_view exif);

} // namespace ftc

#endif // FTC_FORMATS_PICTURES_CODECS_H
