//===- Images.cpp - A batch of images, and the logits for it --------------===//

#include "frontends/recipe/Tracer.h"
#include "support/Suggest.h"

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

static Axes getPixelAxes(MLIRContext *context, const ImageFindings &images) {
  return {Axis::dynamic(context, "examples"),
          Axis::fixed(context, "height", images.height),
          Axis::fixed(context, "width", images.width)};
}

Value Tracer::readImageBatch(const std::string &field, const Span &span) {
  const ImageFindings &images = *findings.images;
  MLIRContext *context = b.getContext();
  Axes axes = getPixelAxes(context, images);
  auto read = [&](const char *name, ArrayRef<Axis> shape, Type type) {
    return b.read(
        getVariable(Role::Input, name, NamedTensorType::get(shape, type)));
  };
  if (field == "labels")
    return read("batch/labels", axes, b.getI32Type());
  if (field == "seeds")
    return read("batch/seeds", axes.front(), b.getI32Type());
  if (field == "pixels")
    return read("total/pixels", {}, b.getF64Type());
  if (field == "images") {
    axes.push_back(Axis::fixed(context, "channel", images.channels));
    return read("batch/images", axes, precision);
  }
  if (field != "class_pixels")
    refuseAt(span, "a batch of images has no '{}'; it has {}", field,
             quotedList({"images", "labels", "pixels", "class_pixels"}));
  if (images.classes == 0)
    refuseAt(span, "the classes are known only once the model has been called");
  return read(
      "total/classes",
      Axis::fixed(context, "class", std::max<int64_t>(images.classes, 2)),
      b.getF64Type());
}

void Tracer::acceptLogits(const Object &logits) {
  Axes pixels = getPixelAxes(b.getContext(), *findings.images);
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
