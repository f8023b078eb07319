//===- Dashboards.cpp - All that follows a run's metrics ------------------===//

#include "runtime/trainer/dashboards/Dashboards.h"

#include "runtime/core/distributed/Ranks.h"
#include "runtime/trainer/dashboards/Follower.h"
#include "runtime/trainer/dashboards/Mlflow.h"
#include "runtime/trainer/dashboards/Report.h"
#include "runtime/trainer/dashboards/TensorBoard.h"
#include "runtime/trainer/session/RunFolder.h"
#include "runtime/trainer/session/Session.h"
#include "support/Console.h"
#include "support/Environment.h"
#include "support/Text.h"
#include "support/Units.h"

#include <atomic>
#include <cmath>
#include <list>

using namespace ftc;

/// How long the end of a run waits for a server. After a signal, a scheduler
/// may be about to kill the process.
constexpr double graceWhenComplete = 10, graceOtherwise = 3;

struct Dashboards::State {
  void follow(RunState now, bool withReport);
  void end(RunState outcome, double graceSeconds);

  RunFacts facts;
  bool hasTensorBoard = false, printsSummary = false;
  std::optional<MlflowTarget> mlflow;
  Stopwatch clock;
  /// On that clock: when requests are given up.
  std::atomic<double> deadline = HUGE_VAL;
  std::list<Follower> followers;
};

static std::vector<RunFacts::MemoryPart>
listMemoryParts(const Session &session) {
  const Plan &plan = session.plan;
  std::vector<RunFacts::MemoryPart> parts;
  uint64_t rest = plan.arenaBytes;
  for (auto [role, name] : {std::pair(Role::Parameter, "Weights"),
                            {Role::Base, "Weights beneath the adapter"},
                            {Role::Copy, "16-bit copies of weights"},
                            {Role::Gradient, "Gradients"},
                            {Role::State, "Optimizer state"}}) {
    uint64_t bytes = 0;
    for (const Variable &variable : plan.withRole(role))
      bytes += variable.isOnHost ? 0 : variable.bytes();
    parts.push_back({name, bytes});
    rest -= std::min(rest, bytes);
  }
  parts.push_back({"Activations and inputs", rest});
  uint64_t planned = session.recipe.at("planned").at("bytes");
  parts.push_back({"Runtime and libraries",
                   planned - std::min<uint64_t>(planned, plan.arenaBytes)});
  std::erase_if(parts, [](const auto &part) { return part.bytes == 0; });
  return parts;
}

static std::optional<MlflowTarget> findMlflowTarget(const Session &session) {
  Constant value = session.settings.get("log.mlflow");
  const auto *entries = value.as<Constant::Map>();
  if (!entries && !value.equals({true})) {
    if (!session.settings.isSetByUser("log.mlflow") &&
        findVariable({"MLFLOW_TRACKING_URI"}))
      say("note: MLFLOW_TRACKING_URI is set; to log there, set log.mlflow = "
          "true");
    return std::nullopt;
  }
  auto getEntry = [&](std::string_view name, const std::string &fallback) {
    for (const NamedConstant &entry : entries ? *entries : Constant::Map())
      if (entry.name == name && entry.value.text() != "")
        return entry.value.text().value_or("");
    return fallback;
  };
  std::filesystem::path folder = std::filesystem::weakly_canonical(
      std::filesystem::absolute(session.folder.path));
  return MlflowTarget{
      MlflowServer(getEntry("uri", "")),
      getEntry("experiment", findVariable({"MLFLOW_EXPERIMENT_NAME"})
                                 .value_or(session.recipe.at("name"))),
      getEntry("run", folder.filename()) +
          (session.options.smoke ? " (smoke test)" : ""),
      getEntry("experiment", "").empty() &&
              !findVariable({"MLFLOW_EXPERIMENT_NAME"})
          ? findVariable({"MLFLOW_EXPERIMENT_ID"})
          : std::nullopt};
}

Dashboards::Dashboards(const Session &session, int64_t totalSteps,
                       std::string monitor)
    : state(std::make_unique<State>()) {
  const Settings &settings = session.settings;
  state->facts = {.folder = session.folder.path,
                  .recipe = session.recipe.at("name"),
                  .device = session.device->describe(),
                  .data = session.task->describe(),
                  .monitor = std::move(monitor),
                  .memory = listMemoryParts(session),
                  .totalSteps = totalSteps};
  Json values = settings.resolved();
  for (const auto &[key, value] : values.items()) {
    // A line end would not show.
    bool isPlain =
        value.is_string() && !trimSpace(value.get<std::string>()).empty();
    state->facts.settings[key] =
        isPlain ? value.get<std::string>() : value.dump();
    if (settings.affectsResult(key))
      state->facts.keysThatAffectResult.insert(key);
  }
  state->hasTensorBoard = settings.getBool("log.tensorboard");
  state->printsSummary = settings.getBool("log.summary");
  // A launcher may not pass the variables on to other machines.
  if (Ranks::get().isFirst())
    state->mlflow = findMlflowTarget(session);
}

Dashboards::~Dashboards() { state->end(RunState::Failed, graceOtherwise); }

void Dashboards::State::follow(RunState now, bool withReport) {
  if (withReport)
    followers.emplace_back(createReport(facts), now);
  if (hasTensorBoard)
    followers.emplace_back(createTensorBoard(facts), now);
  if (mlflow) {
    mlflow->server.shouldStop = [this] { return clock.seconds() > deadline; };
    followers.emplace_back(createMlflowRun(facts, *mlflow), now);
  }
}

void Dashboards::State::end(RunState outcome, double graceSeconds) {
  deadline = clock.seconds() + graceSeconds;
  for (Follower &follower : followers)
    follower.end(outcome);
  followers.clear();
}

void Dashboards::start(int64_t step, bool continues) {
  RunFacts &facts = state->facts;
  facts.earlierSteps = step;
  if (!continues) {
    emptyEventFiles(facts.folder);
    forgetMlflowRun(facts.folder);
  }
  if (state->printsSummary)
    say("report  {}", (facts.folder / reportFileName).string());
  state->follow(RunState::Running, /*withReport=*/true);
}

void Dashboards::finish(bool isComplete) {
  if (isComplete)
    state->end(RunState::Complete, graceWhenComplete);
  else
    state->end(RunState::Interrupted, graceOtherwise);
}

void Dashboards::catchUp() {
  state->facts.earlierSteps = state->facts.totalSteps;
  state->follow(RunState::Complete,
                !std::filesystem::exists(state->facts.folder / reportFileName));
  state->end(RunState::Complete, HUGE_VAL);
}
