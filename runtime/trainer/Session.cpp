//===- Session.cpp - What every command starts from -----------------------===//

#include "runtime/trainer/Session.h"

#include "runtime/data/chat/ChatTemplate.h"
#include "runtime/trainer/TextTask.h"

using namespace ftc;

static Json identifyAllInputs(const BaseModel &base, const Task &task) {
  Json inputs = base.identifyInputs();
  inputs.update(task.identifyInputs());
  return inputs;
}

Settings ftc::readRunSettings(const Json &recipe, const Options &options) {
  Settings settings =
      Settings::fromJson(recipe.at("settings"), options.overrides);
  const std::string key = "data.template_date";
  if (!settings.contains(key) || settings.hasValue(key))
    return settings;
  Json record = options.resume ? Checkpoint(*options.resume).manifest
                               : RunFolder(options.out).readRecord();
  Json::json_pointer date("/settings/" + key);
  bool isRecorded = record.contains(date) && record[date].is_string();
  settings.set(key + "=" +
               (isRecorded ? record[date].get<std::string>() : formatToday()));
  return settings;
}

Session::Session(const FtcProgram &program, const Backend &backend,
                 const Json &recipe, const Options &options)
    : recipe(recipe), options(options),
      settings(readRunSettings(recipe, options)),
      plan(Json::parse(program.plan)),
      device(backend.createDevice(plan, options.requestDevice(settings))),
      base(settings, recipe),
      given(options.initFrom ? std::optional(GivenWeights(options))
                             : std::nullopt),
      task(createTextTask(settings, recipe.at("limits"))),
      identity(settings, identifyAllInputs(base, *task),
               options.allowedChanges),
      folder(options.out) {}

bool Session::hasNewYardstick(const Json &record) const {
  return identity.hasChanged(record, {"data.eval", "eval.limit", "eval.monitor",
                                      "eval.mode", "eval.threshold"}) ||
         (!settings.hasValue("eval.monitor") &&
          identity.hasChanged(record, {"eval.metrics"}));
}

void Session::loadExported(const std::filesystem::path &model) const {
  loadVariables(*device, Role::Parameter,
                findWeightFiles(ModelSource(std::filesystem::absolute(model))));
}

Exporter Session::createExporter() const {
  std::string dtype = settings.findString("checkpoint.dtype")
                          .value_or(settings.getString("train.precision"));
  return {base.source, recipe.at("config"), task->getExportedFiles(),
          parseDType(dtype).value()};
}
