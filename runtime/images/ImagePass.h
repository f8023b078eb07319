//===- ImagePass.h - A pass's images, to and from a device ----------------===//

#ifndef FTC_RUNTIME_IMAGES_IMAGEPASS_H
#define FTC_RUNTIME_IMAGES_IMAGEPASS_H

#include "runtime/device/Device.h"
#include "runtime/images/ImageFormat.h"

namespace ftc {

/// The `batch/*` inputs of docs/abi.md. It reuses its memory.
class ImagePass {
public:
  void add(const Sample &sample, uint64_t seed);

  /// Gives the device what was added, and is then empty again.
  Counts upload(Device &device);

private:
  std::vector<float> images;
  std::vector<int32_t> labels, seeds;
};

/// What `evaluate` made of an example of the last pass.
Grid<float> downloadLogits(const Device &device, const ImageFormat &format,
                           size_t example);

} // namespace ftc

#endif // FTC_RUNTIME_IMAGES_IMAGEPASS_H
