//===- ImageMicroBatch.cpp - A micro-batch's images, to and from a device -===//

#include "runtime/tasks/images/ImageMicroBatch.h"

#include "support/Error.h"

using namespace ftc;

void ImageMicroBatch::add(Device &device, const Sample &sample, uint64_t seed) {
  auto upload = [&](std::string_view name, DType type, const auto &values) {
    if (const Variable *variable = device.plan.find(name))
      device.upload(*variable, seeds.size() * values.size(), values.size(),
                    type, values.data());
  };
  upload("batch/images", DType::F32, sample.image.values);
  upload("batch/labels", DType::I32, sample.labels.values);
  seeds.push_back(int32_t(seed));
}

Counts ImageMicroBatch::finish(Device &device) {
  device.setInput("batch/seeds", seeds);
  return device.plan.makeCounts(
      {{"examples", std::ssize(std::exchange(seeds, {}))}});
}

Grid<float> ftc::downloadLogits(const Device &device, const ImageFormat &format,
                                size_t example) {
  const Variable *variable = device.plan.find("output/logits");
  if (!variable)
    fail("internal error: the plan has no output/logits");
  Grid<float> logits(format.height, format.width, format.outputs);
  size_t count = logits.values.size();
  device.download(*variable, example * count, count, DType::F32,
                  logits.values.data());
  return logits;
}
