//===- Images.cpp - A batch of images, and the logits for it --------------===//

#include "frontends/recipe/Tracer.h"

#include "llvm/ADT/StringSwitch.h"

using namespace mlir;
using namespace ftc::model;

namespace ftc::recipe {

ImageFindings::ImageFindings(const Settings &settings) {
  std::vector<int64_t> size = settings.getIntegers("data.size");
  height = size[0];
  width = size[1];
  if (!settings.hasValue("model.channels"))
    return;
  std::optional<int64_t> given = settings.get("model.channels").integer();
  if (given < 1)
    settings.reject("model.channels", "model.channels counts the channels of "
                                      "the images, so it is 1 or more");
  channels = *given;
}

Json ImageFindings::toJson() const {
  Json json{{"height", height},
            {"width", width},
            {"channels", channels},
            {"classes", classes},
            {"couples_examples", couplesExamples}};
  if (leastValues)
    json["least_values_per_channel"] = *leastValues;
  return json;
}

int64_t ImageFindings::getSize(StringRef axis) const {
  // A model with one logit tells two classes apart.
  return llvm::StringSwitch<int64_t>(axis)
      .Case("height", height)
      .Case("width", width)
      .Case("channel", channels)
      .Case("class", classes == 1 ? 2 : classes);
}

void Tracer::acceptLogits(const Object &logits) {
  Axes pixels;
  for (StringRef axis : {"examples", "height", "width"})
    pixels.push_back(getDataAxis(axis, logits.span));
  Value value = logits.tensor();
  if (!value || !typeOf(value).isFloat() || axesOf(value).size() != 4 ||
      axesOf(value).drop_back() != ArrayRef(pixels))
    refuseAt(
        logits.span,
        "a model of images must return [examples, {}, {}, CLASSES], not {}",
        describe(pixels[1]), describe(pixels[2]), logits.describe());
  findings.images->classes = axesOf(value).back().size;
  if (phase == Phase::Evaluation)
    passWrites.try_emplace(
        getVariable(Role::Output, "output/logits", typeOf(value)), value);
}

} // namespace ftc::recipe
