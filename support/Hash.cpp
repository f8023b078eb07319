//===- Hash.cpp - Content hashes and seeds --------------------------------===//

#include "support/Hash.h"

#include "support/Files.h"

#include <fmt/format.h>
#include <xxhash.h>

namespace ftc {

Hasher::Hasher()
    : state(XXH3_createState(),
            [](XXH3_state_t *state) { XXH3_freeState(state); }) {
  if (!state)
    throw std::bad_alloc();
  XXH3_128bits_reset(state.get());
}

void Hasher::update(const void *data, size_t size) {
  XXH3_128bits_update(state.get(), data, size);
}

std::string Hasher::hex() const {
  XXH128_hash_t digest = XXH3_128bits_digest(state.get());
  return fmt::format("{:016x}{:016x}", digest.high64, digest.low64);
}

std::string hashBytes(std::string_view bytes) {
  Hasher hasher;
  hasher.update(bytes);
  return hasher.hex();
}

std::string hashFile(const std::filesystem::path &path) {
  // By blocks, so that a file of weights doesn't add to the peak memory.
  constexpr size_t blockBytes = 4 << 20;
  MappedFile file(path);
  Hasher hasher;
  for (size_t start = 0; start < file.bytes().size(); start += blockBytes) {
    std::string_view block = file.bytes().substr(start, blockBytes);
    hasher.update(block);
    file.release(block);
  }
  return hasher.hex();
}

uint64_t hashToInteger(std::string_view bytes) {
  return XXH3_64bits(bytes.data(), bytes.size());
}

} // namespace ftc
