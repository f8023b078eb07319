//===- ShowSamples.cpp - The output of `TRAINER data` ---------------------===//

#include "runtime/tasks/images/ShowSamples.h"

#include "formats/safetensors/Safetensors.h"
#include "runtime/tasks/images/Picture.h"
#include "runtime/trainer/session/Order.h"
#include "support/Console.h"
#include "support/Error.h"
#include "support/Unicode.h"

#include <cstring>

using namespace ftc;

static Json describeItem(const ImageData &data, const ImageData::Item &item) {
  Json json = {{"name", item.pair.name},
               {"image", repairUtf8(item.pair.image)},
               {"mask", repairUtf8(item.pair.mask)},
               {"size", {item.height, item.width}}};
  std::vector<uint64_t> pixels = data.countClasses(item.census);
  uint64_t rest = uint64_t(item.height) * item.width;
  for (size_t index = 0; index < pixels.size(); ++index) {
    json["pixels"][data.labels.classes[index].name] = pixels[index];
    rest -= pixels[index];
  }
  json["pixels"]["ignore"] = rest;
  return json;
}

static std::string formatItem(const Json &json) {
  // Quoted, since a file's name may hold anything.
  std::string text =
      fmt::format("{}: {} x {}", json["name"].dump(), json["size"][0].dump(),
                  json["size"][1].dump());
  double all = double(json["size"][0]) * double(json["size"][1]);
  for (const auto &[name, pixels] : json["pixels"].items())
    if (pixels > 0)
      text += fmt::format(", {} {:.1f}%", name, 100 * double(pixels) / all);
  return text;
}

void ftc::printPairs(const ImageData &data, bool asJson) {
  for (const auto &item : data.train.items) {
    Json json = describeItem(data, *item);
    if (printOutput(asJson ? json.dump() : formatItem(json)))
      continue;
    // A reader such as `head` may have had enough.
    if (errno == EPIPE)
      return;
    fail("cannot write to standard output: {}", std::strerror(errno));
  }
}

static void writeTensors(const Sample &sample,
                         const std::filesystem::path &path) {
  const auto &[image, labels, classPixels] = sample;
  std::array<TensorDescription, 2> tensors = {
      {{"image", DType::F32, {image.height, image.width, image.channels}},
       {"labels", DType::I32, {labels.height, labels.width}}}};
  SafetensorsWriter writer(path, tensors);
  writer.write(image.values.data(), image.countBytes());
  writer.write(labels.values.data(), labels.countBytes());
  writer.finish();
}

void ftc::writeSamples(const ImageData &data, const SampleQueue &queue,
                       const Settings &settings,
                       const std::filesystem::path &folder) {
  DataOrder order{data.train.items.size(),
                  uint64_t(settings.getInteger("train.seed")),
                  settings.getBool("data.shuffle")};
  int64_t batch = settings.getInteger("train.batch");
  for (size_t position = 0; position < order.examples; ++position) {
    size_t index = order.exampleAt(/*epoch=*/0, position);
    int64_t step = 1 + int64_t(position) / batch;
    Sample sample =
        data.makeSample(data.train, index, queue.getSeed(step, index));
    std::string stem = folder / data.train.items[index]->pair.name;
    Picture picture(data.labels);
    picture.addRow(sample);
    picture.write(stem + ".png");
    writeTensors(sample, stem + ".safetensors");
  }
}
