//===- ImagePass.cpp - A pass's images, to and from a device --------------===//

#include "runtime/images/ImagePass.h"

#include "support/Error.h"

using namespace ftc;

void ImagePass::add(const Sample &sample, uint64_t seed) {
  images.insert(images.end(), sample.image.values.begin(),
                sample.image.values.end());
  labels.insert(labels.end(), sample.labels.values.begin(),
                sample.labels.values.end());
  seeds.push_back(int32_t(seed));
}

Counts ImagePass::upload(Device &device) {
  if (const Variable *variable = device.plan.find("batch/images"))
    device.upload(*variable, 0, images.size(), DType::F32, images.data());
  device.setInput("batch/labels", labels);
  device.setInput("batch/seeds", seeds);
  Counts counts{.examples = int64_t(seeds.size())};
  images.clear();
  labels.clear();
  seeds.clear();
  return counts;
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
