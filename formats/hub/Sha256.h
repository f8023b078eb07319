//===- Sha256.h - The checksum that the hub gives large files -------------===//

#ifndef FTC_FORMATS_HUB_SHA256_H
#define FTC_FORMATS_HUB_SHA256_H

#include <filesystem>
#include <optional>
#include <string>

namespace ftc {

/// In hexadecimal, or nothing if libcurl was built without OpenSSL.
std::optional<std::string> computeSha256(const std::filesystem::path &path);

} // namespace ftc

#endif // FTC_FORMATS_HUB_SHA256_H
