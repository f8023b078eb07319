//===- ImageFormat.cpp - How pixels enter and leave a model ---------------===//

#include "runtime/tasks/images/ImageFormat.h"

#include "support/Console.h"
#include "support/Error.h"

#include <cmath>

using namespace ftc;

constexpr int recordVersion = 1;

/// The mean and standard deviation of each channel.
static Normalization measureImage(const Grid<float> &image) {
  // Under one step of a 16-bit file, so that only a flat channel meets it.
  constexpr double leastDeviation = 1e-6;
  Normalization own;
  auto count = double(image.countPixels());
  for (int channel = 0; channel < image.channels; ++channel) {
    double sum = 0, squares = 0;
    for (size_t pixel = 0; pixel < image.countPixels(); ++pixel)
      sum += image.at(pixel)[channel];
    for (size_t pixel = 0; pixel < image.countPixels(); ++pixel)
      squares += std::pow(image.at(pixel)[channel] - sum / count, 2);
    own.mean.push_back(sum / count);
    own.deviation.push_back(
        std::max(std::sqrt(squares / count), leastDeviation));
  }
  return own;
}

void Normalization::apply(Grid<float> &image) const {
  if (mean.empty())
    return measureImage(image).apply(image);
  for (int channel = 0; channel < image.channels; ++channel) {
    auto shift = float(mean[channel]), divisor = float(deviation[channel]);
    for (size_t i = channel; i < image.values.size(); i += image.channels)
      image.values[i] = (image.values[i] - shift) / divisor;
  }
}

static Normalization getPlainScale(int channels) {
  return {std::vector(channels, 0.0), std::vector(channels, 1.0)};
}

static Normalization getImageNetScale(int channels) {
  if (channels == 3)
    return {{0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}};
  return {std::vector(channels, 0.449), std::vector(channels, 0.226)};
}

/// A number for all channels, or one for each. Empty if it is neither.
static std::vector<double> readPerChannel(const Constant &value, int channels) {
  const auto *list = value.as<Constant::List>();
  std::vector<double> numbers;
  for (const Constant &item : list ? *list : Constant::List(channels, value))
    numbers.push_back(item.number().value_or(NAN));
  bool fits =
      int(numbers.size()) == channels &&
      std::ranges::all_of(numbers, [](double x) { return std::isfinite(x); });
  return fits ? numbers : std::vector<double>();
}

Normalization Normalization::parse(const Settings &settings, int channels) {
  Constant value = settings.get("data.normalize");
  if (value.text() == "none" || value.equals({false}))
    return getPlainScale(channels);
  if (value.text() == "imagenet")
    return getImageNetScale(channels);
  if (value.text() == "image")
    return {};
  Normalization given = getPlainScale(channels);
  const auto *map = value.as<Constant::Map>();
  bool isValid = map;
  for (const auto &[name, item] : map ? *map : Constant::Map()) {
    std::vector<double> &part = name == "mean" ? given.mean : given.deviation;
    part = readPerChannel(item, channels);
    isValid &= !part.empty() && (name == "mean" ||
                                 (name == "std" && std::ranges::min(part) > 0));
  }
  if (!isValid)
    settings.reject(
        "data.normalize",
        fmt::format("data.normalize must be none, imagenet, image, or "
                    "{{ mean = ..., std = ... }} with one number or a "
                    "list of {} each and std above 0, not {}",
                    channels, value.str()));
  return given;
}

static Normalization readNormalization(const Json &record) {
  const Json &saved = record.at("normalize");
  return saved == "image" ? Normalization{}
                          : Normalization{saved.at("mean"), saved.at("std")};
}

static Normalization chooseNormalization(const Settings &settings, int channels,
                                         const Json &earlier) {
  std::optional<Normalization> learnt;
  if (earlier.contains("channels") && earlier["channels"] == channels)
    learnt = readNormalization(earlier);
  if (settings.hasValue("data.normalize")) {
    Normalization given = Normalization::parse(settings, channels);
    if (learnt && learnt != given)
      say("warning: data.normalize is not what these weights were trained "
          "with, which is {}",
          earlier["normalize"].dump());
    return given;
  }
  bool hasEncoder = settings.hasValue("model.encoder") &&
                    settings.get("model.encoder").text() != "none";
  return learnt.value_or(hasEncoder ? getImageNetScale(channels)
                                    : getPlainScale(channels));
}

ImageFormat::ImageFormat(const Settings &settings, const Json &shape,
                         const Json &earlier)
    : height(shape.at("height")), width(shape.at("width")),
      channels(shape.at("channels")), outputs(shape.at("classes")),
      normalization(chooseNormalization(settings, channels, earlier)),
      threshold(settings.getNumber("eval.threshold")) {
  if (settings.isSetByUser("eval.threshold") && outputs > 2)
    say("note: eval.threshold has no effect, since there are over two classes");
  if (!settings.isSetByUser("eval.threshold") && earlier.contains("threshold"))
    threshold = earlier["threshold"];
  if (earlier.contains("size") && earlier["size"] != Json{height, width})
    say("warning: data.size is not what these weights were trained with, which "
        "is {}",
        earlier["size"].dump());
}

Json ImageFormat::toRecord(const Labels &labels) const {
  Json record = {{"format_version", recordVersion},
                 {"size", {height, width}},
                 {"channels", channels},
                 {"classes", outputs},
                 {"normalize", "image"}};
  if (!normalization.mean.empty())
    record["normalize"] = {{"mean", normalization.mean},
                           {"std", normalization.deviation}};
  if (outputs <= 2)
    record["threshold"] = threshold;
  record["labels"] = labels.toJson();
  return record;
}

static bool isSoundRecord(const Json &record) {
  try {
    auto [mean, deviation] = readNormalization(record);
    double cut = record.value("threshold", 0.0);
    return (mean.empty() || record.at("channels") == mean.size()) &&
           mean.size() == deviation.size() && cut >= 0 && cut <= 1 &&
           int(Labels(record.at("labels")).classes.size()) ==
               std::max(record.at("classes").get<int>(), 2);
  } catch (const std::exception &) {
    return false;
  }
}

Json ImageFormat::readRecord(const std::filesystem::path &path) {
  Json record = readJsonObject(path);
  if (record["format_version"] > recordVersion)
    refuse("{} has a newer format than this trainer reads; recompile it with a "
           "newer ftc",
           path.string());
  if (!isSoundRecord(record))
    refuse("{} is damaged: its normalize, threshold or labels don't suit its "
           "channels and classes; export the model again",
           path.string());
  return record;
}

Grid<float> ImageFormat::fit(const Grid<uint16_t> &image,
                             const Window &window) const {
  Grid<float> result = resizeBilinear(image, height, width, window);
  for (float &value : result.values)
    value /= 65535;
  return result;
}

Grid<int32_t> ImageFormat::classify(const Grid<float> &logits) const {
  double cut = std::log(threshold / (1 - threshold));
  Grid<int32_t> classes(logits.height, logits.width);
  for (size_t pixel = 0; pixel < logits.countPixels(); ++pixel) {
    const float *own = logits.at(pixel);
    *classes.at(pixel) =
        outputs == 1   ? own[0] > cut
        : outputs == 2 ? own[1] - own[0] > cut
                       : int32_t(std::max_element(own, own + outputs) - own);
  }
  return classes;
}

Grid<int32_t> ImageFormat::classify(const Grid<float> &logits, int rows,
                                    int columns) const {
  if (rows == logits.height && columns == logits.width)
    return classify(logits);
  // A large image's logits may not fit in memory at once.
  constexpr int bandRows = 256;
  Grid<int32_t> classes(rows, columns);
  for (int top = 0; top < rows; top += bandRows) {
    int count = std::min(bandRows, rows - top);
    Window band{.top = double(top) / rows, .height = double(count) / rows};
    std::ranges::copy(
        classify(resizeBilinear(logits, count, columns, band)).values,
        classes.at(top, 0));
  }
  return classes;
}

void ftc::requireTrainedClasses(const Json &shape, const Json &earlier) {
  if (!earlier.contains("labels") || earlier["classes"] != shape["classes"])
    refuse("there is no trained model of these classes; give a run's --out, or "
           "--init-from a folder such as RUN/best, with its {}",
           ImageFormat::fileName);
}
