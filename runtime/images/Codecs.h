//===- Codecs.h - One decoder for each format -----------------------------===//

#ifndef FTC_RUNTIME_IMAGES_CODECS_H
#define FTC_RUNTIME_IMAGES_CODECS_H

#include "runtime/images/Raster.h"
#include "support/SharedLibrary.h"

// NOLINTBEGIN(bugprone-macro-parentheses): it is no expression.
/// Declares a member that points to a function of the member `library`.
#define FTC_IMPORT(name)                                                       \
  decltype(::name) *name = library.get<decltype(::name)>(#name)
// NOLINTEND(bugprone-macro-parentheses)

namespace ftc {

// Each loads its library on first use. A refusal doesn't name the file.
Raster decodePng(std::string_view bytes);
Raster decodeJpeg(std::string_view bytes);
Raster decodeTiff(const std::filesystem::path &path);

/// Fails, naming `package`, if the library is not installed.
SharedLibrary loadCodec(const char *name, const char *package);

/// The orientation in a block of EXIF data. Upright if it is absent or damaged.
Turn readExifTurn(std::string_view exif);

} // namespace ftc

#endif // FTC_RUNTIME_IMAGES_CODECS_H
