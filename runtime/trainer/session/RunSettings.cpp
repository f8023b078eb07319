//===- RunSettings.cpp - The settings that a command runs with ------------===//

#include "runtime/trainer/session/RunSettings.h"

#include "runtime/core/distributed/Ranks.h"
#include "runtime/trainer/session/RunFolder.h"
#include "support/Console.h"
#include "support/Units.h"
#include "support/settings/DefaultRate.h"

using namespace ftc;

/// A run keeps its batch, though more memory would now give it a larger one.
static int64_t chooseBatch(const Settings &settings, const Json &recipe,
                           const Json &record) {
  Json::json_pointer chosen("/planned/batch"), earlier("/settings/train.batch");
  if (!recipe.contains(chosen))
    settings.reject("train.batch", "train.batch = auto is worked out by the "
                                   "compiler; recompile with it, or give a "
                                   "number");
  int64_t batch = recipe[chosen];
  if (!record.contains(earlier) || record.contains("smoke") ||
      !record[earlier].is_number_integer() || record[earlier] == batch ||
      record[earlier] > settings.getInteger("train.max_batch"))
    return batch;
  say("note: train.batch = auto stays at this run's {}; a new run would get {}",
      record[earlier].dump(), batch);
  return record[earlier];
}

void ftc::checkDeepSpeedValues(const Settings &settings, const Json &recipe) {
  Json values = settings.resolved();
  for (const auto &[key, fixed] : recipe.at("deepspeed").items())
    if (values[key] != fixed.at("value"))
      settings.reject(
          key, fmt::format("{} is {}, but {} makes it {}; make them agree, or "
                           "write \"auto\" there and recompile",
                           key, values[key].dump(),
                           fixed.at("origin").get<std::string>(),
                           fixed.at("value").dump()));
}

/// The record of the run that a command goes on from, or null.
static Json readStartedRun(const Options &options) {
  if (options.resume)
    return Checkpoint(*options.resume).manifest;
  RunFolder folder(options.out);
  if (!folder.holdsRun())
    return nullptr;
  Json record = folder.readRecord();
  return record.is_null() ? folder.checkpoints.list().front().manifest : record;
}

Json ftc::findKeptDefaults(const Options &options) {
  return Ranks::get().follow([&] {
    Json kept = readStartedRun(options)["kept_defaults"];
    return kept.is_object() ? kept : Json::object();
  });
}

/// Reads the DeepSpeed file as the run did, as far as that needs no compiler.
static void restoreFirstReading(const Json &recipe, const Options &options,
                                Json &table) {
  Json began =
      Ranks::get().follow([&] { return readStartedRun(options)["settings"]; });
  for (const auto &[key, row] : recipe.at("deepspeed_first_reading").items())
    if (Json compiled = table[key].value("compiled", Json());
        compiled.is_null())
      table[key] = row;
    else if (began.value(key, compiled) != compiled &&
             options.command == Options::Command::Train &&
             !std::ranges::count(options.allowedChanges, key))
      refuse("the run began with {} = {}, and this trainer has {} compiled in; "
             "continue it with `ftc run`, or recompile with --set "
             "sharding.deepspeed_version=1",
             key, began[key].dump(), compiled.dump());
}

Settings ftc::readRunSettings(const Json &recipe, const Options &options) {
  Json kept = findKeptDefaults(options), table = recipe.at("settings");
  if (kept.contains("sharding.deepspeed_version"))
    restoreFirstReading(recipe, options, table);
  Settings settings = Settings::fromJson(table, options.overrides);
  if (recipe.at("chooses_rate"))
    chooseDefaultRate(settings, options.initFrom.has_value());
  // What is compiled in can't be kept, and shows as a change of the run.
  for (const auto &[key, expression] : kept.items())
    if (settings.contains(key) && !settings.getKey(key).compiledIn)
      settings.setDefault(key, expression);
  auto readRecord = [&] {
    return options.resume ? Checkpoint(*options.resume).manifest
                          : RunFolder(options.out).readRecord();
  };
  if (!settings.hasValue("train.batch"))
    settings.set(fmt::format("train.batch={}",
                             chooseBatch(settings, recipe, readRecord())));
  const std::string key = "data.template_date";
  if (!settings.contains(key) || settings.hasValue(key))
    return settings;
  Json record = readRecord();
  Json::json_pointer date("/settings/" + key);
  bool isRecorded = record.contains(date) && record[date].is_string();
  // Ranks may be in different time zones.
  settings.set(key + "=" + std::string(Ranks::get().follow([&] {
                 return isRecorded ? record[date] : Json(formatToday());
               })));
  return settings;
}
