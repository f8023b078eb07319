//===- Import.cpp - A DeepSpeed JSON, as settings -------------------------===//

#include "frontends/deepspeed/Import.h"

#include "support/Error.h"
#include "support/Files.h"
#include "support/Suggest.h"
#include "support/Text.h"

#include <cmath>
#include <ranges>

namespace ftc::deepspeed {

/// Lists the values of `json` under dotted keys. "auto" defers to the recipe,
/// and so is as good as absent.
static void flatten(const Json &json, const std::string &key,
                    std::map<std::string, Json> &values) {
  if (!json.is_structured() && json != "auto" && !json.is_null())
    values[key] = json;
  if (json.is_structured())
    for (const auto &[name, item] : json.items())
      flatten(item, key.empty() ? name : key + "." + name, values);
}

namespace {
class ConfigReader {
public:
  explicit ConfigReader(Settings &settings)
      : settings(settings), path(settings.getPath("sharding.deepspeed")),
        document(readJsonObject(path)),
        isFirstVersion(settings.getInteger("sharding.deepspeed_version") == 1) {
    flatten(document, "", unread);
  }

  ImportedConfig read();

private:
  /// Null if the key is absent.
  Json take(const std::string &key);
  std::optional<double> takeNumber(const std::string &key);
  std::optional<bool> takeSwitch(const std::string &key);
  /// `value`, as if it were written at `key`, for errors to point there.
  syntax::Expr placeAt(const std::string &key, const std::string &value) const;
  /// Gives `setting` a value in recipe syntax, because of `key`.
  void assign(const std::string &key, const std::string &setting,
              const std::string &value);
  void copyNumber(const std::string &key, const std::string &setting) {
    if (std::optional<double> number = takeNumber(key))
      assign(key, setting, fmt::format("{}", *number));
  }

  /// Whether the file has the key, be it as "auto".
  bool mentions(const char *pointer) const {
    return document.contains(Json::json_pointer(pointer));
  }

  /// Gives `setting` the default that it has in DeepSpeed.
  void adoptDefault(std::string_view setting, std::string value) {
    if (!isFirstVersion)
      settings.setDefault(setting, std::move(value));
  }

  void readZero();
  void readPrecision();
  void readBatch();
  void readScheduler();
  void readOptimizer();
  void readUpdateRule();

  Settings &settings;
  std::string path;
  Json document;
  /// Release a9cc758 took no default from DeepSpeed, and fewer of its keys.
  bool isFirstVersion;
  std::map<std::string, Json> unread;
  ImportedConfig result;
};
} // namespace

Json ConfigReader::take(const std::string &key) {
  auto node = unread.extract(key);
  return node ? node.mapped() : Json();
}

std::optional<double> ConfigReader::takeNumber(const std::string &key) {
  Json value = take(key);
  if (value.is_null())
    return std::nullopt;
  if (!value.is_number())
    refuse("{}: {} must be a number or \"auto\", not {}", path, key,
           abbreviate(value));
  return value.get<double>();
}

std::optional<bool> ConfigReader::takeSwitch(const std::string &key) {
  Json value = take(key);
  if (value.is_null())
    return std::nullopt;
  if (!value.is_boolean())
    refuse("{}: {} must be true, false or \"auto\", not {}", path, key,
           abbreviate(value));
  return value.get<bool>();
}

syntax::Expr ConfigReader::placeAt(const std::string &key,
                                   const std::string &value) const {
  std::string text = readText(path);
  size_t end = 0;
  for (auto part : std::views::split(key, '.')) {
    std::string name =
        fmt::format("\"{}\"", std::string(part.begin(), part.end()));
    if (size_t found = text.find(name, end); found != text.npos)
      end = found + name.size();
  }
  text = text.substr(0, end) + ": ";
  syntax::Expr placed{};
  placed.span.begin = text.size();
  placed.span.end = text.size() + value.size();
  placed.span.source =
      std::make_shared<syntax::Source>(syntax::Source{path, text + value});
  return placed;
}

void ConfigReader::assign(const std::string &key, const std::string &setting,
                          const std::string &value) {
  Settings changed = settings;
  changed.assign(setting, placeAt(key, value), {});
  Json wanted = changed.resolved()[setting];
  result.fixed[setting] = {{"value", wanted},
                           {"origin", fmt::format("{} of {}", key, path)}};
  if (!settings.isSetByUser(setting))
    settings = std::move(changed);
  else if (settings.resolved()[setting] != wanted)
    settings.reject(setting,
                    fmt::format("{} is {}, but {} of {} makes it {}; make them "
                                "agree, or write \"auto\" there",
                                setting, settings.get(setting).str(), key, path,
                                value));
}

void ConfigReader::readZero() {
  copyNumber("zero_optimization.stage", "sharding.zero");
  std::string key = "zero_optimization.cpu_offload";
  if (std::optional<bool> isOn = takeSwitch(key))
    assign(key, "sharding.offload", *isOn ? "true" : "false");
  key = "zero_optimization.offload_optimizer.device";
  if (Json device = take(key); device == "cpu" || device == "none")
    assign(key, "sharding.offload", device == "cpu" ? "true" : "false");
  else if (!device.is_null())
    refuse("{}: {} is {}, but ftc offloads only to \"cpu\"; write that, or "
           "\"none\"",
           path, key, abbreviate(device));
  // ftc does all of these anyway.
  std::erase_if(unread, [](const auto &entry) {
    const auto &[name, value] = entry;
    return (name == "zero_optimization.offload_param.device" &&
            value == "none") ||
           (value == Json(true) &&
            (name == "zero_optimization.overlap_comm" ||
             name == "zero_optimization.reduce_scatter" ||
             name.ends_with("_weights_on_model_save")));
  });
}

void ConfigReader::readPrecision() {
  bool defaultsToF32 = !isFirstVersion;
  for (auto [key, type] : {std::pair("fp16.enabled", "f16"),
                           {"bf16.enabled", "bf16"},
                           {"bfloat16.enabled", "bf16"}}) {
    std::optional<bool> isOn = takeSwitch(key);
    defaultsToF32 |= isOn == false;
    if (isOn == true)
      assign(key, "train.precision", type);
    else if (isOn && settings.findString("train.precision") == type)
      assign(key, "train.precision", "f32");
  }
  // DeepSpeed computes in f32 unless told otherwise, and a GPU trainer in bf16.
  auto isAuto = [&](const char *pointer) {
    Json::json_pointer place(pointer);
    return document.contains(place) && document.at(place) == "auto";
  };
  if (defaultsToF32 && !settings.hasValue("train.precision") &&
      !isAuto("/bf16/enabled") && !isAuto("/bfloat16/enabled"))
    assign("bf16.enabled", "train.precision", "f32");
  if (settings.findString("train.precision").value_or("f16") != "f16") {
    std::erase_if(unread, [](const auto &entry) {
      return entry.first.starts_with("fp16.");
    });
    return;
  }
  if (std::optional<double> scale = takeNumber("fp16.loss_scale"))
    assign("fp16.loss_scale", "train.loss_scale",
           *scale == 0 ? "dynamic" : fmt::format("{}", *scale));
  if (std::optional<double> power = takeNumber("fp16.initial_scale_power"))
    assign("fp16.initial_scale_power", "train.loss_scale_initial",
           fmt::format("{}", std::exp2(*power)));
  if (!mentions("/fp16/loss_scale_window"))
    adoptDefault("train.loss_scale_window", "1000");
  copyNumber("fp16.loss_scale_window", "train.loss_scale_window");
  copyNumber("fp16.min_loss_scale", "train.loss_scale_min");
}

void ConfigReader::readBatch() {
  const std::string microKey = "train_micro_batch_size_per_gpu";
  std::optional<double> microBatches =
      takeNumber("gradient_accumulation_steps");
  copyNumber("train_batch_size", "train.batch");
  std::optional<double> micro = takeNumber(microKey);
  double ranks = settings.getNumber("sharding.ranks");
  if (microBatches)
    assign("gradient_accumulation_steps", "train.accumulate",
           fmt::format("{}", *microBatches));
  if (!micro || (isFirstVersion && !microBatches))
    return;
  // As in DeepSpeed, two of the three sizes decide the third.
  if (microBatches || !settings.isSetByUser("train.batch") ||
      !settings.hasValue("train.batch")) {
    double count = settings.findNumber("train.accumulate").value_or(1);
    return assign(microKey, "train.batch",
                  fmt::format("{}", *micro * count * ranks));
  }
  double count = settings.getNumber("train.batch") / (*micro * ranks);
  if (count != std::floor(count))
    refuse("{}: {} times the ranks is {}, which doesn't divide the batch of {}",
           path, microKey, *micro * ranks, settings.getInteger("train.batch"));
  assign(microKey, "train.accumulate", fmt::format("{}", count));
}

void ConfigReader::readScheduler() {
  Json type = take("scheduler.type");
  Json curve = take("scheduler.params.warmup_type");
  auto next = unread.lower_bound("scheduler.");
  // With every parameter "auto", the schedule is the recipe's.
  if (next == unread.end() || !next->first.starts_with("scheduler."))
    return;
  std::string kind = type == "WarmupLR"        ? "constant"
                     : type == "WarmupDecayLR" ? "linear"
                                               : "";
  if (kind != settings.getString("schedule.kind"))
    refuse(
        "{}: scheduler.type is {}, but the recipe's schedule is {}. WarmupLR "
        "is constant and WarmupDecayLR is linear; for any other, remove the "
        "scheduler there",
        path, abbreviate(type), settings.getString("schedule.kind"));

  const std::string rate = "scheduler.params.warmup_max_lr",
                    steps = "scheduler.params.warmup_num_steps";
  if (unread.contains(rate))
    take("optimizer.params.lr");
  copyNumber(rate, "optimizer.lr");
  copyNumber("scheduler.params.total_num_steps", "train.steps");
  if (!mentions("/scheduler/params/warmup_num_steps"))
    unread[steps] = 1000;
  if (takeNumber("scheduler.params.warmup_min_lr").value_or(0) != 0 ||
      (unread.contains(steps) && unread[steps] != 0 && curve != "linear"))
    refuse("{}: ftc's warm-up rises in a straight line from 0, and this one "
           "doesn't; give scheduler.params \"warmup_type\": \"linear\" and a "
           "warmup_min_lr of 0",
           path);
  if (std::optional<double> count = takeNumber(steps))
    assign(steps, "schedule.warmup", fmt::format("{:.0f}", *count));
}

void ConfigReader::readOptimizer() {
  if (!mentions("/gradient_clipping"))
    adoptDefault("optimizer.clip_norm", "1.0");
  if (std::optional<double> limit = takeNumber("gradient_clipping"))
    assign("gradient_clipping", "optimizer.clip_norm",
           *limit == 0 ? "off" : fmt::format("{}", *limit));
  if (Json type = take("optimizer.type"); !type.is_null()) {
    std::string kind = type.is_string() ? lowerAscii(type) : "";
    // DeepSpeed's Adam, by any of its names, decays its weights as AdamW does.
    for (const char *name :
         {"adam", "fusedadam", "cpuadam", "deepspeedcpuadam"})
      if (kind == name)
        kind = "adamw";
    if (kind != settings.getString("optimizer.kind"))
      refuse("{}: optimizer.type is {}, but the recipe's optimizer is {}; make "
             "them agree, or remove the optimizer there",
             path, abbreviate(type), settings.getString("optimizer.kind"));
    // DeepSpeed gives its own optimizer every parameter in one group.
    if (settings.contains("optimizer.decay"))
      adoptDefault("optimizer.decay", "all");
  }
  for (auto [name, setting] : {std::pair("lr", "optimizer.lr"),
                               {"betas.0", "optimizer.beta1"},
                               {"betas.1", "optimizer.beta2"},
                               {"eps", "optimizer.eps"},
                               {"weight_decay", "optimizer.weight_decay"},
                               {"momentum", "optimizer.momentum"}})
    if (settings.contains(setting))
      copyNumber(std::string("optimizer.params.") + name, setting);
}

/// These switches choose another rule, so a run can't just pass over them.
void ConfigReader::readUpdateRule() {
  const std::string prefix = "optimizer.params.",
                    nesterov = "optimizer.nesterov",
                    decay = "optimizer.weight_decay";
  if (settings.contains(nesterov)) {
    copyNumber(prefix + "dampening", "optimizer.dampening");
    if (std::optional<bool> isOn = takeSwitch(prefix + "nesterov"))
      assign(prefix + "nesterov", nesterov, *isOn ? "true" : "false");
  }
  // The two ways to decay agree where there is no decay.
  if (settings.findNumber(decay) == 0)
    take(prefix + "adam_w_mode");
  for (auto [name, own] : {std::pair("adam_w_mode", true),
                           {"bias_correction", true},
                           {"amsgrad", false},
                           {"maximize", false}})
    if (takeSwitch(prefix + name) == !own)
      refuse(
          "{}: {}{} is {}, which makes another optimizer than {}; remove it, "
          "or write that rule as an optimizer of the recipe's own",
          path, prefix, name, !own, settings.getString("optimizer.kind"));
}

ImportedConfig ConfigReader::read() {
  readZero();
  readPrecision();
  readBatch();
  if (!isFirstVersion)
    readScheduler();
  readOptimizer();
  if (!isFirstVersion)
    readUpdateRule();
  std::vector<std::string> names;
  for (const auto &[name, value] : unread)
    names.push_back(name);
  if (!names.empty())
    result.notes.push_back(
        fmt::format("{}: ftc can't honour {}, and goes by the recipe and its "
                    "own plan instead",
                    path, quotedList(names)));
  return result;
}

/// The rows of the table of settings that the first reading gives otherwise.
static Json compareWithFirstReading(Settings first, const Settings &settings) {
  first.set("sharding.deepspeed_version=1");
  Json rows = Json::object(), table = settings.toJson();
  try {
    ConfigReader(first).read();
  } catch (const InputError &) {
    // No run can have begun so.
    return rows;
  }
  Json firstTable = first.toJson();
  for (const auto &[key, row] : firstTable.items())
    if (row["expression"] != table[key]["expression"] &&
        !key.starts_with("sharding."))
      rows[key] = row;
  return rows;
}

ImportedConfig importConfig(Settings &settings) {
  if (settings.getInteger("sharding.deepspeed_version") > 2)
    settings.reject("sharding.deepspeed_version",
                    "sharding.deepspeed_version must be 1 or 2");
  if (!settings.hasValue("sharding.deepspeed"))
    return {};
  Settings before = settings;
  ImportedConfig config = ConfigReader(settings).read();
  config.firstReading = compareWithFirstReading(before, settings);
  return config;
}

} // namespace ftc::deepspeed
