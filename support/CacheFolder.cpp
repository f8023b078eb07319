//===- CacheFolder.cpp - Results that are kept between runs ---------------===//
//
// An entry is a file named by the hash of its key. It holds the contents, and
// then the hash of the key and the contents together.
//
//===----------------------------------------------------------------------===//

#include "support/CacheFolder.h"

#include "support/Environment.h"
#include "support/Error.h"
#include "support/Hash.h"

#include <charconv>
#include <map>
#include <random>

namespace fs = std::filesystem;

namespace ftc {

fs::path getCacheHome() {
  if (std::optional<std::string> folder = findVariable({"XDG_CACHE_HOME"}))
    return *folder;
  std::optional<std::string> home = findVariable({"HOME"});
  return home ? fs::path(*home) / ".cache" : "";
}

static uint64_t readCacheLimit() {
  std::string text = findVariable({"FTC_CACHE_GB"}).value_or("20");
  double amount = -1;
  const char *end = text.data() + text.size();
  if (std::from_chars(text.data(), end, amount).ptr != end || !(amount >= 0))
    refuse("FTC_CACHE_GB is '{}', but must be a number of gigabytes, or 0 for "
           "no cache",
           text);
  return static_cast<uint64_t>(std::min(amount, 1e9) * 1e9);
}

/// Tokens can be decoded, so they must be no easier to read than the data.
static std::error_code makePrivate(const fs::path &folder) {
  std::error_code error;
  fs::permissions(folder, fs::perms::group_all | fs::perms::others_all,
                  fs::perm_options::remove, error);
  return error;
}

CacheFolder::CacheFolder(std::string_view name) : limit(readCacheLimit()) {
  if (fs::path home = getCacheHome(); limit > 0 && !home.empty())
    folder = home / "ftc" / name;
  makePrivate(folder);
}

static std::optional<CacheFolder::Entry> readEntry(const fs::path &path,
                                                   std::string_view key) {
  constexpr size_t hashDigits = 32, blockBytes = 4 << 20;
  MappedFile file(path);
  std::string_view bytes = file.bytes();
  if (bytes.size() < hashDigits)
    return std::nullopt;
  std::string_view contents = bytes.substr(0, bytes.size() - hashDigits);
  Hasher hasher;
  hasher.update(key);
  for (size_t start = 0; start < contents.size(); start += blockBytes) {
    hasher.update(contents.substr(start, blockBytes));
    file.release(contents.substr(start, blockBytes));
  }
  if (!bytes.ends_with(hasher.hex()))
    return std::nullopt;
  return CacheFolder::Entry{std::move(file), contents};
}

std::optional<CacheFolder::Entry>
CacheFolder::find(std::string_view key) const {
  fs::path path = folder / hashBytes(key);
  std::error_code ignored;
  if (folder.empty() || !fs::is_regular_file(path, ignored))
    return std::nullopt;
  fs::last_write_time(path, fs::file_time_type::clock::now(), ignored);
  try {
    return readEntry(path, key);
  } catch (const std::runtime_error &) {
    return std::nullopt;
  }
}

/// Errors are ignored, as another process may be doing the same.
void CacheFolder::makeRoomFor(uint64_t size) const {
  // Counting each as this much at least bounds their number too.
  constexpr uint64_t leastSize = 1'000'000;
  std::error_code ignored;
  std::multimap<fs::file_time_type, fs::path, std::greater<>> newestFirst;
  for (const fs::directory_entry &entry : fs::directory_iterator(folder))
    newestFirst.emplace(entry.last_write_time(ignored), entry.path());
  uint64_t total = std::max(size, leastSize);
  for (const auto &[time, path] : newestFirst) {
    std::error_code error;
    if (uint64_t bytes = fs::file_size(path, error); !error)
      total += std::max(bytes, leastSize);
    if (total > limit)
      fs::remove(path, ignored);
  }
}

void CacheFolder::store(std::string_view key, std::string_view contents) const {
  store(key, contents.size(), [&] { return std::exchange(contents, {}); });
}

void CacheFolder::store(
    std::string_view key, uint64_t size,
    const std::function<std::string_view()> &produce) const {
  if (folder.empty() || size > limit)
    return;
  fs::path path = folder / hashBytes(key);
  // A process id would not tell machines, or containers, apart.
  fs::path staged =
      fmt::format("{}.{:x}.tmp", path.string(), std::random_device()());
  try {
    createFolders(folder);
    if (makePrivate(folder))
      return;
    makeRoomFor(size);
    // Checkpoints need the space more.
    if (size > fs::space(folder).available / 2)
      return;
    OutputFile file(staged);
    Hasher hasher;
    hasher.update(key);
    for (auto piece = produce(); !piece.empty(); piece = produce()) {
      hasher.update(piece);
      file.write(piece);
    }
    // No sync is needed: the hash shows what a crash has lost.
    file.write(hasher.hex());
    fs::rename(staged, path);
  } catch (const std::runtime_error &) {
    std::error_code ignored;
    fs::remove(staged, ignored);
  }
}

} // namespace ftc
