//===- DecodeMemory.h - The room for images at their full size ------------===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_DECODEMEMORY_H
#define FTC_RUNTIME_TASKS_IMAGES_DECODEMEMORY_H

#include "formats/pictures/Raster.h"
#include "runtime/tasks/ScratchMemory.h"
#include "support/Error.h"

namespace ftc {

/// Works on images at their full size, within the memory budget.
class DecodeMemory {
public:
  DecodeMemory(const Settings &settings, std::optional<uint64_t> planned)
      : memory(settings, planned) {}

  /// Calls `use` with a file's raster, which it may turn into `channels`
  /// channels, or into a mask's values.
  template <typename Use>
  auto read(const std::filesystem::path &path, int channels, Use use) {
    return run(path, [&](Lease &lease) {
      return use(readRaster(path, [&](int height, int width, int own) {
        take(lease, path, height, width, estimateBytesPerPixel(own, channels));
      }));
    });
  }

  /// Calls `work`, which draws the mask of an image of that size.
  template <typename Work>
  void draw(const std::filesystem::path &image, int height, int width,
            Work work) {
    run(image, [&](Lease &lease) {
      take(lease, image, height, width, estimateBytesPerPixel(3, 3));
      work();
    });
  }

private:
  using Lease = ScratchMemory::Lease;

  static void take(Lease &lease, const std::filesystem::path &path, int height,
                   int width, int bytesPerPixel) {
    // The file itself is mapped too.
    lease.take(
        uint64_t(height) * width * bytesPerPixel +
            std::filesystem::file_size(path),
        [&] {
          return fmt::format("{}: at {} x {} pixels", path.string(), height,
                             width);
        },
        "shrink it or cut it into tiles");
  }

  /// A raster of 16-bit values, and the largest copy that is made of it.
  static int estimateBytesPerPixel(int own, int wanted) {
    return 2 * own + 2 * std::max({own, wanted, 3});
  }

  template <typename Work>
  auto run(const std::filesystem::path &path, Work work) {
    try {
      Lease lease(memory);
      return work(lease);
    } catch (const std::bad_alloc &) {
      fail("{}: there is not enough memory for it at its full size; shrink it, "
           "cut it into tiles, or lower data.workers",
           path.string());
    }
  }

  ScratchMemory memory;
};

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_DECODEMEMORY_H
