//===- ImageCache.h - Decoded pairs, kept out of the process --------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_IMAGECACHE_H
#define FTC_RUNTIME_TASKS_IMAGES_IMAGECACHE_H

#include "formats/pictures/Grid.h"
#include "runtime/tasks/images/MaskValue.h"
#include "support/settings/Settings.h"

#include <atomic>

namespace ftc {

/// An image and its mask, of one size.
struct DecodedPair {
  Grid<uint16_t> image;
  Grid<MaskValue> mask;
};

/// Keeps pairs in a temporary file. The system holds that in whatever memory it
/// can spare, so a trainer's own doesn't depend on the size of a set.
///
/// It never evicts: shuffled epochs favour no pair, and a cache that doesn't
/// change needs no lock.
class ImageCache {
public:
  struct Entry {
    int64_t offset;
    int height, width, channels;
  };

  /// Of the size that `data.cache` allows.
  explicit ImageCache(const Settings &settings);
  ImageCache(const ImageCache &) = delete;
  ~ImageCache();

  /// Nothing if there is no room. All three may be called from any thread.
  std::optional<Entry> reserve(int height, int width, int channels);
  /// False if the disk is full.
  bool store(const Entry &entry, const DecodedPair &pair) const;
  DecodedPair load(const Entry &entry) const;

private:
  int descriptor = -1;
  int64_t capacity = 0;
  std::atomic<int64_t> end = 0;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_IMAGECACHE_H
