//===- Migration.cpp - What earlier releases stored -----------------------===//

#include "runtime/trainer/checkpoint/Migration.h"

using namespace ftc;

/// `key` had the default `value`, which is `expression` in a recipe. A key that
/// is newer than the record gets the value that describes what the run did.
static void keepDefault(Json &record, const std::string &key, const Json &value,
                        std::string_view expression) {
  Json &settings = record["settings"];
  if (!settings.contains(key))
    settings[key] = value;
  if (settings[key] == value)
    record["kept_defaults"][key] = expression;
}

static void keepImageDefaults(Json &record) {
  keepDefault(record, "data.mask_reading", "plain", "plain");
  keepDefault(record, "data.mask_orientation", "shown", "shown");
  keepDefault(record, "eval.include_background", true, "true");
  keepDefault(record, "eval.resolution", "resized", "resized");
  keepDefault(record, "data.split", "name", "name");
  keepDefault(record, "data.corners", "black", "black");
}

static void keepDeepSpeedReading(Json &record) {
  keepDefault(record, "sharding.deepspeed_version", 1, "1");
  Json &settings = record["settings"];
  for (const auto &[key, value] : settings.items())
    if (key.ends_with(".weight_decay") && value != 0)
      return;
  // Where nothing decays, any trainer may go on, whatever it has compiled in.
  settings.erase("optimizer.decay");
}

static void migrateFromVersion1(Json &record) {
  record["kept_defaults"] = Json::object();
  if (record["settings"]["data.kind"] == "images")
    keepImageDefaults(record);

  keepDefault(record, "optimizer.lr", 1e-3, "1e-3");
  if (record["settings"].value("sharding.deepspeed", "none") != "none")
    keepDeepSpeedReading(record);
  if (record["settings"]["data.kind"] != "images")
    keepDefault(record, "data.version", 1, "1");
}

Json ftc::migrateRecord(Json record) {
  if (!record.contains("settings"))
    return record;
  if (!record.contains("record_version"))
    migrateFromVersion1(record);
  record["record_version"] = recordVersion;
  return record;
}
