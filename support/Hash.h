//===- Hash.h - Content hashes and seeds ----------------------------------===//

#ifndef FTC_SUPPORT_HASH_H
#define FTC_SUPPORT_HASH_H

#include <cstdint>
#include <filesystem>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace ftc {

/// The 128-bit XXH3 of a stream. It detects change, not tampering.
class Hasher {
public:
  Hasher();

  void update(const void *data, size_t size);
  void update(std::string_view bytes) { update(bytes.data(), bytes.size()); }

  /// 32 hexadecimal digits for what was given so far.
  std::string hex() const;

private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s *)> state;
};

std::string hashBytes(std::string_view bytes);
std::string hashFile(const std::filesystem::path &path);

/// The 64-bit XXH3, to feed text to `mix`.
uint64_t hashToInteger(std::string_view bytes);

/// Well-scattered bits from a few integers, the same on every platform. Each
/// is absorbed by a round of SplitMix64, so their order matters.
constexpr uint64_t mix(std::initializer_list<uint64_t> values) {
  uint64_t state = 0;
  for (uint64_t value : values) {
    state = (state ^ value) + 0x9e3779b97f4a7c15;
    state = (state ^ (state >> 30)) * 0xbf58476d1ce4e5b9;
    state = (state ^ (state >> 27)) * 0x94d049bb133111eb;
    state ^= state >> 31;
  }
  return state;
}

/// The bits of `model.hash`.
constexpr uint32_t mixBits(uint32_t seed, uint32_t x) {
  uint32_t bits = seed ^ ((x + 1) * 0x9E3779B9U);
  bits = (bits ^ (bits >> 16)) * 0x85EBCA6BU;
  bits = (bits ^ (bits >> 13)) * 0xC2B2AE35U;
  return bits ^ (bits >> 16);
}

} // namespace ftc

#endif // FTC_SUPPORT_HASH_H
