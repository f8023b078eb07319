//===- Sha256.cpp - The checksum that the hub gives large files -----------===//

#include "formats/hub/Sha256.h"

#include "support/Error.h"
#include "support/Files.h"
#include "support/SharedLibrary.h"

#include <array>
#include <memory>

using namespace ftc;

std::optional<std::string>
ftc::computeSha256(const std::filesystem::path &path) {
  // A lookup in libcurl reaches the OpenSSL that it brought, of any version.
  static const SharedLibrary library("libcurl.so.4");
  auto *getAlgorithm = library.find<const void *()>("EVP_sha256");
  auto *create = library.find<void *()>("EVP_MD_CTX_new");
  if (!getAlgorithm || !create)
    return std::nullopt;
  auto *begin = library.get<int(void *, const void *)>("EVP_DigestInit");
  auto *add =
      library.get<int(void *, const void *, size_t)>("EVP_DigestUpdate");
  auto *end =
      library.get<int(void *, uint8_t *, unsigned *)>("EVP_DigestFinal");
  std::unique_ptr<void, void (*)(void *)> context(
      create(), library.get<void(void *)>("EVP_MD_CTX_free"));

  constexpr size_t blockBytes = 4 << 20;
  MappedFile file(path);
  bool works = context && begin(context.get(), getAlgorithm());
  for (size_t start = 0; start < file.bytes().size(); start += blockBytes) {
    std::string_view block = file.bytes().substr(start, blockBytes);
    works = works && add(context.get(), block.data(), block.size());
    file.release(block);
  }
  std::array<uint8_t, 32> digest{};
  if (!works || !end(context.get(), digest.data(), nullptr))
    fail("{}: OpenSSL can't compute its SHA-256", path.string());

  std::string digits;
  for (uint8_t byte : digest)
    digits += std::format("{:02x}", byte);
  return digits;
}
