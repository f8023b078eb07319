//===- ImageMicroBatch.h - A micro-batch's images, to and from a device ---===//

#ifndef FTC_RUNTIME_TASKS_IMAGES_IMAGEMICROBATCH_H
#define FTC_RUNTIME_TASKS_IMAGES_IMAGEMICROBATCH_H

#include "runtime/core/device/Device.h"
#include "runtime/tasks/images/ImageFormat.h"

namespace ftc {

/// The `batch/*` inputs of docs/abi.md.
class ImageMicroBatch {
public:
  /// Gives the device the next example.
  void add(Device &device, const Sample &sample, uint64_t seed);

  /// Ends the micro-batch, so that the next example begins another.
  Counts finish(Device &device);

private:
  std::vector<int32_t> seeds;
};

/// What `evaluate` made of an example of the last micro-batch.
Grid<float> downloadLogits(const Device &device, const ImageFormat &format,
                           size_t example);

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_IMAGES_IMAGEMICROBATCH_H
