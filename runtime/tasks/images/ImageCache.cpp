//===- ImageCache.cpp - Decoded pairs, kept out of the process ------------===//

#include "runtime/tasks/images/ImageCache.h"

#include "support/Console.h"
#include "support/Error.h"
#include "support/Machine.h"
#include "support/NamelessFile.h"

#include <cstring>
#include <sys/statvfs.h>
#include <unistd.h>

using namespace ftc;

ImageCache::ImageCache(const Settings &settings) {
  if (!settings.hasValue("data.cache"))
    return;
  try {
    descriptor = createNamelessFile();
  } catch (const std::runtime_error &error) {
    say("warning: images are not cached: {}", error.what());
    return;
  }
  auto [amount, isFraction] = settings.getMemory("data.cache");
  if (isFraction)
    amount *= double(getSpareMemoryBytes());
  // Checkpoints may need the same disk.
  if (struct statvfs disk{}; fstatvfs(descriptor, &disk) == 0)
    amount =
        std::min(amount, double(disk.f_bavail) * double(disk.f_frsize) / 2);
  capacity = int64_t(std::min(amount, 0x1p62));
}

ImageCache::~ImageCache() {
  if (descriptor >= 0)
    close(descriptor);
}

/// Calls `pread` or `pwrite` until the whole grid has moved, or it fails.
template <typename Move, typename GridT>
static bool moveGrid(Move move, int descriptor, GridT &grid, int64_t offset) {
  using Byte = std::conditional_t<std::is_const_v<GridT>, const char, char>;
  std::span rest(reinterpret_cast<Byte *>(grid.at(0)), grid.countBytes());
  while (!rest.empty()) {
    ssize_t count = move(descriptor, rest.data(), rest.size(), offset);
    if (count > 0) {
      rest = rest.subspan(count);
      offset += count;
    } else if (count == 0 || errno != EINTR) {
      return false;
    }
  }
  return true;
}

std::optional<ImageCache::Entry> ImageCache::reserve(int height, int width,
                                                     int channels) {
  auto bytes = int64_t(size_t(height) * width *
                       (channels * sizeof(uint16_t) + sizeof(MaskValue)));
  int64_t offset = end.fetch_add(bytes);
  if (offset + bytes > capacity)
    return std::nullopt;
  return Entry{offset, height, width, channels};
}

bool ImageCache::store(const Entry &entry, const DecodedPair &pair) const {
  return moveGrid(pwrite, descriptor, pair.image, entry.offset) &&
         moveGrid(pwrite, descriptor, pair.mask,
                  entry.offset + int64_t(pair.image.countBytes()));
}

DecodedPair ImageCache::load(const Entry &entry) const {
  DecodedPair pair{{entry.height, entry.width, entry.channels},
                   {entry.height, entry.width}};
  if (!moveGrid(pread, descriptor, pair.image, entry.offset) ||
      !moveGrid(pread, descriptor, pair.mask,
                entry.offset + int64_t(pair.image.countBytes())))
    fail("the cache of images can't be read: {}; set TMPDIR to another folder, "
         "or data.cache = none",
         std::strerror(errno));
  return pair;
}
