//===- Engine.cpp - One step, and one evaluation --------------------------===//

#include "runtime/trainer/session/Engine.h"

#include "runtime/core/distributed/Ranks.h"
#include "runtime/core/distributed/Signals.h"
#include "support/ProgressBar.h"

#include <cmath>

using namespace ftc;

bool Measurement::isFinite() const {
  return std::isfinite(get("loss")) && std::isfinite(get("grad_norm"));
}

Json Measurement::toEvent(const char *kind, int64_t step) const {
  Json event = {{"event", kind}, {"step", step}};
  // A reported metric never replaces a field of the event itself.
  for (const auto &[name, value] : metrics.items())
    if (!event.contains(name))
      event[name] = value;
  event.update(work.sizes);
  return event;
}

void ftc::setSettingVariables(Device &device, const Settings &settings,
                              int64_t totalSteps) {
  device.setInput("step/total", double(totalSteps));
  for (const Variable &variable : device.plan.withRole(Role::Setting))
    device.setInput(variable.name,
                    settings.getVariable(variable.shortName(), totalSteps));
}

Engine::Engine(Device &device, Task &task, const Settings &settings,
               int64_t totalSteps)
    : device(device), task(task), choice(settings, device.plan, task) {
  task.setBounds(device.plan);
  setSettingVariables(device, settings, totalSteps);
}

Json Engine::readMetrics() const {
  Json metrics = {{"loss", nullptr}};
  for (const Variable &variable : device.plan.withRole(Role::Metric))
    metrics[variable.shortName()] = device.getScalar(variable);
  return metrics;
}

std::optional<Measurement> Engine::takeStep(std::span<const size_t> examples,
                                            const Progress &progress) {
  int64_t step = progress.step + 1;
  device.zeroAll(Role::Metric);
  // A skipped step moves neither the schedule nor the optimizer's own count.
  device.setInput(
      "step/number",
      1 + progress.toScheduleSteps(progress.step - progress.skippedSteps));
  device.setInput("step/update", double(progress.countUpdates() + 1));
  device.setInput("step/plateaus", double(progress.plateaus));
  device.setInput("step/loss_scale", progress.lossScale);
  Stopwatch watch;
  Work work = task.beginStep(device, examples, step);
  double dataSeconds = watch.seconds();
  auto turns = Ranks::get().deal(work.microBatches);
  for (const std::optional<size_t> &microBatch : turns) {
    if (getPendingSignal())
      return std::nullopt;
    bool isEarly = device.plan.ranks > 1 && &microBatch != &turns.back();
    std::string function = isEarly ? "accumulate.early" : "accumulate";
    watch.restart();
    Counts counts =
        microBatch ? task.loadMicroBatch(device, *microBatch) : Counts();
    dataSeconds += watch.seconds();
    device.run(microBatch ? function : function + ".idle", counts);
  }
  device.run("measure");
  device.run("update");
  watch.restart();
  task.preload(device);
  dataSeconds += watch.seconds();
  Json metrics = readMetrics();
  if (progress.lossScale != 0) {
    metrics["loss_scale"] = progress.lossScale;
    metrics["loss_scale_streak"] = progress.lossScaleStreak;
  }
  return Measurement{std::move(metrics), std::move(work), dataSeconds};
}

std::optional<Measurement> Engine::evaluate() {
  device.zeroAll(Role::Metric);
  Work work = task.beginEvaluation(device);
  ProgressBar bar("evaluating", 0, int64_t(work.microBatches));
  for (std::optional<size_t> microBatch :
       Ranks::get().deal(work.microBatches)) {
    if (agreeOnSignal())
      return std::nullopt;
    if (!microBatch) {
      device.run("evaluate.idle");
      continue;
    }
    device.run("evaluate", task.loadMicroBatch(device, *microBatch));
    task.scoreMicroBatch(device, *microBatch);
    bar.update(int64_t(*microBatch + 1), "");
  }
  if (device.plan.ranks > 1)
    device.run("combine");
  Json metrics = readMetrics();
  metrics.erase("grad_norm");
  metrics.erase("lr");
  Json scores = task.finishEvaluation(device);
  if (getPendingSignal())
    return std::nullopt;
  return Measurement{choice.select(metrics, scores), std::move(work)};
}
