//===- DecodeMemory.h - The room for images at their full size ------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_DECODEMEMORY_H
#define FTC_RUNTIME_TASKS_IMAGES_DECODEMEMORY_H

#include "formats/pictures/Raster.h"
#include "support/Error.h"
#include "support/settings/Settings.h"

#include <condition_variable>
#include <mutex>

namespace ftc {

/// Makes workers take turns where their files would not fit in memory together.
class DecodeMemory {
public:
  /// `planned` is the plan's bytes, if they lie in the host's memory.
  DecodeMemory(const Settings &settings, std::optional<uint64_t> planned);

  /// Calls `use` with a file's raster, which it may turn into `channels`
  /// channels, or into a mask's values.
  template <typename Use>
  auto read(const std::filesystem::path &path, int channels, Use use) {
    return run(path, [&](Lease &lease) {
      return use(readRaster(path, [&](int height, int width, int own) {
        lease.take(height, width, estimateBytesPerPixel(own, channels));
      }));
    });
  }

  /// Calls `work`, which draws the mask of an image of that size.
  template <typename Work>
  void draw(const std::filesystem::path &image, int height, int width,
            Work work) {
    run(image, [&](Lease &lease) {
      lease.take(height, width, estimateBytesPerPixel(3, 3));
      work();
    });
  }

private:
  struct Lease {
    ~Lease();
    /// Waits for room, or fails if there never will be.
    void take(int height, int width, int bytesPerPixel);

    DecodeMemory &memory;
    const std::filesystem::path &path;
    uint64_t bytes = 0;
  };

  /// A raster of 16-bit values, and the largest copy that is made of it.
  static int estimateBytesPerPixel(int own, int wanted) {
    return 2 * own + 2 * std::max({own, wanted, 3});
  }

  template <typename Work>
  auto run(const std::filesystem::path &path, Work work) {
    try {
      Lease lease{*this, path};
      return work(lease);
    } catch (const std::bad_alloc &) {
      fail("{}: there is not enough memory for it at its full size; shrink it, "
           "cut it into tiles, or lower data.workers",
           path.string());
    }
  }

  uint64_t capacity, taken = 0;
  bool isBoundByRecipe = false;
  std::mutex mutex;
  std::condition_variable freed;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_DECODEMEMORY_H
