//===- Mlflow.cpp - Copying a run to an MLflow server ---------------------===//

#include "runtime/trainer/dashboards/Mlflow.h"

#include "formats/hub/Http.h"
#include "runtime/trainer/dashboards/Encoding.h"
#include "runtime/trainer/dashboards/EventReader.h"
#include "runtime/trainer/logging/MetricsLog.h"
#include "support/Console.h"
#include "support/Files.h"
#include "support/Hash.h"
#include "support/Terminal.h"
#include "support/Text.h"

#include <random>
#include <set>

using namespace ftc;

namespace fs = std::filesystem;

constexpr const char *mlflowIdFile = ".mlflow-id";
// What every MLflow server takes.
constexpr size_t mostMlflowMetrics = 1000, mostMlflowParams = 100,
                 longestMlflowValue = 500;

namespace {
class MlflowRun final : public Dashboard {
public:
  MlflowRun(const RunFacts &facts, MlflowTarget target)
      : facts(facts), target(std::move(target)) {}

  void update(RunState state) override;
  std::string explain(std::string_view problem, bool isLastTry) const override;

private:
  std::string findExperiment() const;
  Json findRun(const std::string &experiment) const;
  void connect();
  bool sendSettings(const Json &data);
  void sendBatch(const char *field, const Json &items);
  void sendBatches(const char *field, const Json &items, size_t most);
  void sendMetrics();
  void sendState(RunState state) const;

  const RunFacts &facts;
  const MlflowTarget target;
  std::string runId, page;
  /// Empty until the server has been reached, and again after any failure.
  std::optional<EventReader> events;
  /// The last step of each metric that the server has.
  std::map<std::string, int64_t> sentSteps;
  /// The names that the server won't take.
  std::set<std::string> refused;
  double lastTimestamp = getTimestamp();
};
} // namespace

/// MLflow's file store makes a path of a name, so `eval/dice` can't stand
/// beside `eval/dice/road`. A second slash becomes a dot, and any other byte
/// that a store may refuse is spelt out.
static std::string toMlflowName(std::string_view name) {
  constexpr size_t longestName = 200;
  std::string safe;
  int slashes = 0;
  for (char c : name) {
    if (c == '/' && ++slashes <= 2)
      safe += slashes == 1 ? '/' : '.';
    else if (std::isalnum(uint8_t(c)) ||
             std::string_view("-_. ").find(c) != std::string_view::npos)
      safe += c;
    else
      safe += fmt::format("_{:02X}", uint8_t(c));
  }
  return safe.size() <= longestName
             ? safe
             : safe.substr(0, longestName) + hashBytes(name);
}

static Json makeMlflowPair(std::string_view key, std::string_view value) {
  return {{"key", key}, {"value", value}};
}

static int64_t toMilliseconds(double seconds) {
  return std::llround(seconds * 1000);
}

/// Some servers write 64-bit integers as strings, and all may leave out a 0.
static int64_t readMlflowStep(const Json &metric) {
  Json step = metric.value("step", Json(0));
  return step.is_string() ? std::stoll(step.get<std::string>())
                          : step.get<int64_t>();
}

static std::string readOrChooseId(const fs::path &path) {
  if (!fs::exists(path)) {
    std::random_device source;
    replaceFile(path, hashBytes(fmt::format("{} {} {}", source(), source(),
                                            getTimestamp())));
  }
  return percentEncode(trimSpace(readBytes(path)));
}

std::string MlflowRun::findExperiment() const {
  if (target.experimentId)
    return *target.experimentId;
  Json found = target.server.find("experiments/get-by-name?experiment_name=" +
                                  percentEncode(target.experiment));
  if (!found.is_null())
    return found.at("experiment").at("experiment_id");
  return target.server.post("experiments/create", {{"name", target.experiment}})
      .at("experiment_id");
}

Json MlflowRun::findRun(const std::string &experiment) const {
  std::string id = readOrChooseId(facts.folder / mlflowIdFile);
  Json found = target.server.post(
      "runs/search", {{"experiment_ids", Json::array({experiment})},
                      {"filter", fmt::format("tags.`ftc.id` = '{}'", id)},
                      {"max_results", 1}});
  if (!found["runs"].empty())
    return found["runs"][0];
  std::optional<RunEvent> first = EventReader(facts.folder).next();
  Json tags = {makeMlflowPair("ftc.id", id),
               makeMlflowPair("ftc.version", FTC_VERSION),
               makeMlflowPair("ftc.device", facts.device),
               makeMlflowPair("mlflow.source.name", facts.recipe + ".ftc")};
  return target.server
      .post("runs/create",
            {{"experiment_id", experiment},
             {"run_name", target.runName},
             {"start_time",
              toMilliseconds(first ? first->timestamp : lastTimestamp)},
             {"tags", tags}})
      .at("run");
}

/// One bad name makes the server refuse a whole batch, which is then sent name
/// by name.
void MlflowRun::sendBatch(const char *field, const Json &items) {
  std::map<std::string, Json> byName;
  Json wanted = Json::array();
  for (const Json &item : items) {
    if (refused.contains(item.at("key")))
      continue;
    byName[item.at("key")].push_back(item);
    wanted.push_back(item);
  }
  try {
    if (!wanted.empty())
      target.server.post("runs/log-batch",
                         {{"run_id", runId}, {field, wanted}});
  } catch (const MlflowRefusal &error) {
    if (byName.size() > 1) {
      for (const auto &[name, own] : byName)
        sendBatch(field, own);
      return;
    }
    refused.insert(byName.begin()->first);
    say("warning: MLflow gets no '{}', since {}", byName.begin()->first,
        error.what());
  }
}

void MlflowRun::sendBatches(const char *field, const Json &items, size_t most) {
  for (size_t start = 0; start < items.size(); start += most) {
    auto first = items.begin() + ptrdiff_t(start);
    auto count = ptrdiff_t(std::min(most, items.size() - start));
    sendBatch(field, Json(first, first + count));
  }
}

/// A parameter can't change, so a later value becomes a tag. Says whether such
/// a value changes the result.
bool MlflowRun::sendSettings(const Json &data) {
  std::map<std::string, std::string> present;
  for (const char *field : {"params", "tags"})
    for (const Json &pair : data.value(field, Json::array()))
      present[pair.at("key")] = pair.value("value", "");
  Json params = Json::array(), tags = Json::array();
  bool hasDiverged = false;
  for (const auto &[key, text] : facts.settings) {
    std::string name = toMlflowName(key), tag = "ftc.changed." + name;
    std::string value = shortenText(text, longestMlflowValue);
    if (!present.contains(name)) {
      params.push_back(makeMlflowPair(name, value));
    } else if (present[name] != value || present.contains(tag)) {
      tags.push_back(makeMlflowPair(tag, value));
      hasDiverged |= facts.keysThatAffectResult.contains(key);
    }
  }
  sendBatches("params", params, mostMlflowParams);
  sendBatches("tags", tags, mostMlflowParams);
  return hasDiverged;
}

void MlflowRun::connect() {
  std::string experiment = findExperiment();
  Json run = findRun(experiment);
  std::string id = run.at("info").at("run_id");
  if (std::exchange(runId, id) != id)
    sentSteps.clear();
  Json data = run.value("data", Json::object());
  // Steps that a resume repeats give the same numbers, unless a key changed.
  int64_t lastValidStep = sendSettings(data) ? facts.earlierSteps : INT64_MAX;
  for (const Json &metric : data.value("metrics", Json::array())) {
    int64_t &sent = sentSteps[metric.at("key")];
    sent = std::max(sent, std::min(readMlflowStep(metric), lastValidStep));
  }
  events.emplace(facts.folder);
  page = fmt::format("{}/#/experiments/{}/runs/{}", target.server.getAddress(),
                     experiment, runId);
}

void MlflowRun::sendMetrics() {
  Json batch = Json::array();
  auto flush = [&] {
    sendBatches("metrics", batch, mostMlflowMetrics);
    for (const Json &metric : batch)
      sentSteps[metric["key"]] = metric["step"];
    batch.clear();
  };
  while (std::optional<RunEvent> event = events.value().next()) {
    lastTimestamp = event->timestamp;
    for (const Scalar &scalar : event->scalars) {
      std::string name = toMlflowName(scalar.name);
      if (auto sent = sentSteps.find(name);
          sent != sentSteps.end() && event->step <= sent->second)
        continue;
      batch.push_back({{"key", name},
                       {"value", scalar.value},
                       {"timestamp", toMilliseconds(event->timestamp)},
                       {"step", event->step}});
      if (batch.size() == mostMlflowMetrics)
        flush();
    }
  }
  flush();
}

void MlflowRun::sendState(RunState state) const {
  constexpr std::array statuses = {"RUNNING", "FINISHED", "KILLED", "FAILED"};
  Json body = {{"run_id", runId},
               {"run_name", target.runName},
               {"status", statuses[size_t(state)]}};
  if (state != RunState::Running)
    body["end_time"] = toMilliseconds(lastTimestamp);
  target.server.post("runs/update", body);
}

void MlflowRun::update(RunState state) {
  try {
    bool isNew = !events;
    if (isNew)
      connect();
    sendMetrics();
    if (isNew || state != RunState::Running)
      sendState(state);
    if (isNew)
      say("mlflow  {}", withVisibleControls(page));
  } catch (...) {
    events.reset();
    throw;
  }
}

std::string MlflowRun::explain(std::string_view problem, bool isLastTry) const {
  return fmt::format("can't log to MLflow at {}: {}. {}",
                     target.server.getAddress(), problem,
                     isLastTry ? "Running the same command again sends the rest"
                               : "Training goes on, and the metrics wait in "
                                 "metrics.jsonl");
}

std::unique_ptr<Dashboard> ftc::createMlflowRun(const RunFacts &facts,
                                                MlflowTarget target) {
  return std::make_unique<MlflowRun>(facts, std::move(target));
}

void ftc::forgetMlflowRun(const fs::path &runFolder) {
  removeFile(runFolder / mlflowIdFile);
}
