//===- Predict.cpp - The command that writes masks ------------------------===//

#include "runtime/tasks/images/Predict.h"

#include "runtime/core/distributed/Ranks.h"
#include "runtime/tasks/images/ImageData.h"
#include "runtime/tasks/images/ImageFolder.h"
#include "runtime/tasks/images/ImageMicroBatch.h"
#include "runtime/trainer/loop/TrainedWeights.h"
#include "runtime/trainer/session/Engine.h"
#include "support/Console.h"
#include "support/Error.h"
#include "support/Files.h"
#include "support/ProgressBar.h"
#include "support/Workers.h"

using namespace ftc;

namespace fs = std::filesystem;

namespace {
struct Request {
  fs::path image, mask;
};

/// An image at the model's size, and the size that it had.
struct GivenImage {
  Sample sample;
  int height, width;
};
} // namespace

static ImageFolder listInputs(const std::vector<fs::path> &paths) {
  ImageFolder all;
  for (const fs::path &path : paths) {
    if (!fs::exists(path))
      refuse("{}: no such file or folder", path.string());
    if (!fs::is_directory(path)) {
      all[normalizeName(dropImageExtension(path.filename()))].push_back(path);
      continue;
    }
    // A data set's root stands for its images, and not for its masks.
    ImageFolder found =
        listImages(fs::is_directory(path / "images") ? path / "images" : path);
    if (found.empty())
      refuse("{} holds no images", path.string());
    for (const auto &[name, files] : found)
      all[name].insert(all[name].end(), files.begin(), files.end());
  }
  return all;
}

static std::vector<Request> planMasks(const std::vector<fs::path> &paths,
                                      const fs::path &folder) {
  std::vector<Request> requests;
  fs::path inside = fs::weakly_canonical(folder) / "";
  for (auto [name, files] : listInputs(paths)) {
    // The folder may lie within one that is read, and hold earlier masks.
    std::erase_if(files, [&](const fs::path &file) {
      return fs::weakly_canonical(file).string().starts_with(inside.string()) &&
             isOwnPng(readBytes(file));
    });
    if (files.empty())
      continue;
    fs::path mask = folder / (name + ".png");
    if (files.size() > 1)
      refuse(
          "{} and {} would both become {}; predict them into different folders",
          files[0].string(), files[1].string(), mask.string());
    if (fs::exists(mask) && !isOwnPng(readBytes(mask)))
      refuse("{} exists, and is no earlier prediction; choose another --to",
             mask.string());
    requests.push_back({files[0], mask});
  }
  return requests;
}

static GivenImage prepareInput(const ImageFormat &format, const fs::path &path,
                               Raster raster) {
  Grid<uint16_t> image =
      selectChannels(std::move(raster), format.channels, path);
  Sample sample{format.fit(image),
                {format.height, format.width, 1, Sample::ignored}};
  format.normalization.apply(sample.image);
  return {std::move(sample), image.height, image.width};
}

namespace {
class Predictor {
public:
  explicit Predictor(const Session &session)
      : device(*session.device),
        format(session.settings, session.recipe.at("images"),
               session.earlierTask),
        labels(session.earlierTask.at("labels")),
        memory(session.settings, session.findPlannedHostBytes()),
        workers(ImageData::countWorkers(session.settings)) {}

  /// Takes up to a micro-batch of them, and says why it could not read any.
  std::vector<std::string> predict(std::span<const Request> requests);

private:
  Device &device;
  const ImageFormat format;
  const Labels labels;
  ImageMicroBatch microBatch;
  DecodeMemory memory;
  Workers workers;
};
} // namespace

std::vector<std::string> Predictor::predict(std::span<const Request> requests) {
  std::vector<std::string> problems;
  std::vector<std::future<GivenImage>> reads;
  for (const Request &request : requests)
    reads.push_back(workers.submit([this, request] {
      return memory.read(request.image, format.channels, [&](Raster raster) {
        return prepareInput(format, request.image, std::move(raster));
      });
    }));
  std::vector<std::pair<Request, GivenImage>> inputs;
  for (size_t index = 0; index < requests.size(); ++index) {
    try {
      microBatch.add(device,
                     inputs.emplace_back(requests[index], reads[index].get())
                         .second.sample,
                     0);
    } catch (const InputError &error) {
      problems.emplace_back(error.what());
    }
  }
  if (inputs.empty()) {
    if (device.plan.ranks > 1)
      device.run("evaluate.idle");
    return problems;
  }

  device.run("evaluate", microBatch.finish(device));
  std::vector<std::future<void>> writes;
  for (const auto &[request, input] : inputs) {
    createFolders(request.mask.parent_path());
    writes.push_back(workers.submit(
        [this, request, height = input.height, width = input.width,
         logits = downloadLogits(device, format, writes.size())] {
          memory.draw(request.image, height, width, [&] {
            Raster mask = labels.draw(format.classify(logits, height, width));
            replaceFile(request.mask, encodePng(mask));
          });
        }));
  }
  for (std::future<void> &write : writes)
    write.get();
  return problems;
}

int ftc::predictMasks(const Session &session) {
  fs::path folder =
      session.options.to.value_or(session.folder.path / "predictions");
  if (fs::exists(folder) && !fs::is_directory(folder))
    refuse("--to {}: this is a file; name a folder", folder.string());
  std::vector<Request> requests = planMasks(session.options.images, folder);
  requireTrainedClasses(session.recipe.at("images"), session.earlierTask);
  if (Json size = session.earlierTask.value("size", Json());
      !size.is_null() && !session.settings.isSetByUser("data.size") &&
      size != session.settings.resolved()["data.size"])
    session.settings.reject(
        "data.size",
        fmt::format(
            "this model was trained at {0}; recompile with data.size = {0}",
            size.dump()));
  loadWeightsToUse(session);
  // No totals are known, and only the loss, which is dropped, reads them.
  session.device->zeroAll(Role::Input);
  setSettingVariables(*session.device, session.settings, 1);

  Predictor predictor(session);
  ProgressBar bar("predicting", 0, int64_t(requests.size()));
  size_t unread = 0, bound = session.plan.getBound("examples");
  const Ranks &ranks = Ranks::get();
  // No rank writes a mask while another looks at what the folder holds.
  ranks.meet();
  for (auto microBatch : ranks.deal((requests.size() + bound - 1) / bound)) {
    size_t first = microBatch ? *microBatch * bound : requests.size();
    size_t count = std::min(bound, requests.size() - first);
    for (const Json &problems : ranks.gather(
             predictor.predict(std::span(requests).subspan(first, count))))
      for (std::string problem : problems) {
        reportError(InputError(problem));
        ++unread;
      }
    bar.update(int64_t(first + count), "");
  }
  say("wrote {} to {}{}", formatCount(requests.size() - unread, "mask"),
      folder.string(),
      unread
          ? fmt::format(", and could not read {}", formatCount(unread, "image"))
          : "");
  return unread && session.settings.getString("data.on_error") != "skip" ? 2
                                                                         : 0;
}
