//===- ImageType.cpp - The task type of images and masks ------------------===//

#include "runtime/tasks/images/ImageType.h"

#include "formats/hub/Hub.h"
#include "runtime/tasks/images/Augmentation.h"
#include "runtime/tasks/images/Confusion.h"
#include "runtime/tasks/images/ImageFormat.h"
#include "runtime/tasks/images/ImageTask.h"
#include "runtime/tasks/images/Pairs.h"
#include "runtime/tasks/images/Predict.h"

using namespace ftc;

namespace {
class ImageType final : public TaskType {
public:
  std::vector<std::string> checkSettings(const Settings &settings,
                                         const Json &recipe) const override {
    const Json &shape = recipe.at("images");
    Augmentation::parse(settings);
    if (settings.hasValue("data.normalize"))
      Normalization::parse(settings, shape.at("channels"));
    Labels labels(settings, std::max(shape.at("classes").get<int>(), 2));
    return Confusion(labels.listNames(), std::nullopt).listScoreNames();
  }

  void checkBeforeDownloads(const Settings &settings,
                            const Json &recipe) const override {
    checkSettings(settings, recipe);
    findPairs(settings);
  }

  /// The samples of this step and those made ahead, and the micro-batch being
  /// filled.
  int64_t estimateBytes(const Settings &settings, const Json &recipe,
                        int64_t examples,
                        int64_t microBatchSize) const override {
    auto get = [&](const char *name) {
      return recipe.at("images").at(name).get<int64_t>();
    };
    constexpr int64_t mostSteps = 1 << 10;
    int64_t steps =
        std::min(settings.getInteger("data.prefetch"), mostSteps) + 2;
    return (steps * examples + microBatchSize) * get("height") * get("width") *
           4 * (get("channels") + 1);
  }

  Json readExportedRecord(const std::filesystem::path &model) const override {
    std::filesystem::path file = model / ImageFormat::fileName;
    return std::filesystem::exists(file) ? ImageFormat::readRecord(file)
                                         : Json();
  }

  Json settleRecord(Json earlier, const Settings &settings,
                    bool trains) const override {
    if (earlier.is_null() && settings.hasValue("model.from") &&
        settings.getString("model.init") != "random")
      if (auto path = ModelSource(settings.getString("model.from"))
                          .find(ImageFormat::fileName))
        earlier = ImageFormat::readRecord(*path);
    // Training moves the weights that an earlier threshold was chosen for.
    if (trains && earlier.is_object())
      earlier.erase("threshold");
    return earlier;
  }

  bool recordsFormat(const Json &earlier) const override {
    return earlier.contains("labels");
  }

  std::unique_ptr<Task>
  createTask(const Settings &settings, const Json &recipe, const Json &earlier,
             std::optional<uint64_t> plannedBytes) const override {
    return createImageTask(settings, recipe.at("images"), earlier,
                           plannedBytes);
  }

  std::unique_ptr<TaskFormat> createFormat(const Settings &settings,
                                           const Json &recipe,
                                           const Json &earlier) const override {
    return createImageFormat(settings, recipe.at("images"), earlier);
  }

  int predict(const Session &session) const override {
    return predictMasks(session);
  }
};
} // namespace

std::unique_ptr<TaskType> ftc::createImageType() {
  return std::make_unique<ImageType>();
}
