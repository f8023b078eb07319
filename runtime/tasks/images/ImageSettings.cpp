//===- ImageSettings.cpp - Mistakes that show before any image is read ----===//

#include "runtime/tasks/images/ImageSettings.h"

#include "runtime/tasks/images/Augmentation.h"
#include "runtime/tasks/images/Confusion.h"
#include "runtime/tasks/images/ImageFormat.h"

std::vector<std::string> ftc::checkImageSettings(const Settings &settings,
                                                 const Json &shape) {
  Augmentation::parse(settings);
  if (settings.hasValue("data.normalize"))
    Normalization::parse(settings, shape.at("channels"));
  Labels labels(settings, std::max(shape.at("classes").get<int>(), 2));
  return Confusion(labels.listNames(), std::nullopt).listScoreNames();
}
