//===- TextType.cpp - The task type of any kind of text -------------------===//

#include "runtime/tasks/text/TextType.h"

#include "runtime/tasks/text/TextFormat.h"
#include "runtime/tasks/text/TextTask.h"
#include "runtime/tasks/text/generation/Answers.h"
#include "runtime/trainer/checkpoint/Checkpoint.h"
#include "support/Text.h"

using namespace ftc;

namespace {
class TextType final : public TaskType {
public:
  explicit TextType(EncoderFactory createEncoder)
      : createEncoder(createEncoder) {}

  std::vector<std::string> checkSettings(const Settings &settings,
                                         const Json &recipe) const override {
    return AnswerCheck::getScoreNames(settings);
  }

  void checkBeforeDownloads(const Settings &settings,
                            const Json &recipe) const override {
    checkLocalDataFiles(settings);
  }

  /// The tables of a tokenizer that fills the model's vocabulary, the pages of
  /// tokens that are mapped at once, and Arrow's libraries.
  int64_t estimateBytes(const Settings &settings, const Json &recipe,
                        int64_t examples,
                        int64_t microBatchSize) const override {
    constexpr int64_t bytesPerId = 256, tokenPages = 32 << 20, arrow = 32 << 20;
    int64_t ids = settings.findString("model.tokenizer") == "bytes"
                      ? 0
                      : recipe["limits"].value("ids", int64_t(0));
    bool readsParquet = std::ranges::any_of(
        settings.getStrings("data.train"), [](const std::string &path) {
          return lowerAscii(path).ends_with(".parquet");
        });
    return bytesPerId * ids + tokenPages + (readsParquet ? arrow : 0);
  }

  Json readExportedRecord(const std::filesystem::path &model) const override {
    // A model that is prompted plainly has no such file.
    if (!std::filesystem::exists(model / Prompting::fileName))
      return Checkpoint(model).manifest.is_null() ? Json::object() : Json();
    return {
        {Prompting::recordField, readJsonObject(model / Prompting::fileName)}};
  }

  bool recordsFormat(const Json &earlier) const override {
    return earlier.contains(Prompting::recordField);
  }

  std::unique_ptr<Task>
  createTask(const Settings &settings, const Json &recipe, const Json &earlier,
             std::optional<uint64_t> plannedBytes) const override {
    return createTextTask(
        settings, recipe,
        loadData(settings, createEncoder, recipe.at("limits"), plannedBytes));
  }

  std::unique_ptr<TaskFormat> createFormat(const Settings &settings,
                                           const Json &recipe,
                                           const Json &earlier) const override {
    std::optional<Prompting> prompting;
    if (recordsFormat(earlier))
      prompting = Prompting::fromJson(earlier[Prompting::recordField]);
    return std::make_unique<TextFormat>(
        settings, recipe, loadTokenization(settings, createEncoder), prompting);
  }

private:
  EncoderFactory createEncoder;
};
} // namespace

std::unique_ptr<TaskType> ftc::createTextType(EncoderFactory createEncoder) {
  return std::make_unique<TextType>(createEncoder);
}
