//===- Reporter.cpp - What a person watching a run sees -------------------===//

#include "runtime/trainer/loop/Reporter.h"

#include "runtime/core/distributed/Ranks.h"
#include "runtime/trainer/checkpoint/TokenRows.h"
#include "runtime/trainer/checkpoint/Transfer.h"
#include "support/Console.h"
#include "support/Error.h"

#include <cmath>

using namespace ftc;

constexpr const char *defaultLine =
    "step {step}/{total}  loss {mean_loss:.4f}  lr {lr:.3g}  "
    "{seconds:.3f} s ({data_seconds:.3f} s data)  {memory_gib:.2f} GiB";

static std::vector<Interval> getLineIntervals(const Settings &settings) {
  if (settings.hasValue("log.every"))
    return settings.getIntervals("log.every");
  return {{10, Interval::Unit::Steps}};
}

static size_t countOwnMicroBatches(const Work &work) {
  return Ranks::get().deal(work.microBatches).size();
}

Reporter::Reporter(const Session &session, const BatchSampler &sampler,
                   const Monitor &monitor, Progress &progress)
    : session(session), monitor(monitor), progress(progress),
      totalSteps(sampler.countSteps(progress)),
      totalEpochs(sampler.countEpochs(progress)),
      stepsPerEpoch(sampler.getStepsPerEpoch()),
      line(session.settings.findString("log.line")),
      lineTimes(getLineIntervals(session.settings)) {
  if (!line && session.settings.hasValue("log.every") && !lineTimes.isNever())
    line = defaultLine;
  try {
    formatLine(line.value_or(""), getFields({}));
  } catch (const InputError &error) {
    session.settings.reject("log.line",
                            fmt::format("log.line {}", error.what()));
  }
}

LineFields Reporter::getFields(const Json &metrics) const {
  bool endedEpoch = progress.step > 0 && progress.position == 0;
  double rate = progress.step ? double(progress.step) / progress.seconds : 0;
  LineFields fields = {{"step", progress.step},
                       {"total", totalSteps},
                       {"epoch", double(progress.step) / double(stepsPerEpoch)},
                       {"epoch_number", progress.epoch + (endedEpoch ? 0 : 1)},
                       {"total_epochs", totalEpochs},
                       {"mean_loss", progress.lineLoss.count
                                         ? progress.lineLoss.get()
                                         : getMetric(metrics, "loss")},
                       {"elapsed", progress.seconds},
                       {"steps_per_second", rate}};
  for (const Variable &metric : session.plan.withRole(Role::Metric))
    fields.emplace(metric.shortName(), getMetric(metrics, metric.shortName()));
  // Step 0 has none of these.
  auto getCost = [&](const char *name) {
    return std::fmax(getMetric(metrics, name), 0);
  };
  fields.emplace("seconds", getCost("seconds"));
  fields.emplace("data_seconds", getCost("data_seconds"));
  fields.emplace("memory_gib", getCost("memory_bytes") / 0x1p30);
  fields.emplace("loss_scale", progress.lossScale == 0
                                   ? 1
                                   : getMetric(metrics, "loss_scale"));
  return fields;
}

void Reporter::reportStart(std::string_view origin,
                           const Work &firstStep) const {
  if (!session.settings.getBool("log.summary"))
    return;
  const Plan &plan = session.plan;
  size_t parameters = 0, frozen = 0;
  for (const SavedTensor &parameter :
       listSavedTensors(*session.device, Role::Parameter)) {
    if (parameter.variable->isBuffer)
      continue;
    parameters += countElements(parameter.shape);
    frozen += parameter.variable->frozen ? countElements(parameter.shape) : 0;
  }
  DType baseType = DType::F64;
  for (const Variable &weight : plan.withRole(Role::Base)) {
    parameters += weight.elements();
    frozen += weight.elements();
    baseType = weight.shape.size() > 1 ? weight.dtype : baseType;
  }
  say("device  {}, {}, {} planned{}{}", session.device->describe(),
      session.settings.getString("train.precision"),
      formatBytes(session.recipe.at("planned").at("bytes")),
      plan.recompute == "none" ? "" : ", recomputing activations",
      plan.optimized ? "" : ", compiled with -O0");
  if (std::string kernels = session.device->describeKernels(); !kernels.empty())
    printMessage(kernels);
  say("model   {} ({} trainable), from {}",
      formatCount(parameters, "parameter"),
      groupDigits(std::to_string(parameters - frozen)), origin);
  if (std::optional<Adapter> adapter = session.base.getAdapter())
    say("adapter LoRA of rank {} on {}, over a base in {}", adapter->rank,
        formatCount(session.recipe.at("adapted_layers").size(), "layer"),
        getTorchName(baseType));
  for (std::string layer : session.recipe.at("token_layers"))
    if (Json ids = listTrainedTokens(*session.device, layer); !ids.empty())
      say("rows    of {} are trained too, for the tokens {}", layer,
          ids.dump());
  printMessage(session.task->describe());
  say("run     {} of {} in {} of {}; the next takes {} of up to {}",
      formatCount(totalSteps, "step"),
      formatCount(session.settings.getInteger("train.batch"), "example"),
      formatCount(totalEpochs, "epoch"), formatCount(stepsPerEpoch, "step"),
      formatCount(countOwnMicroBatches(firstStep), "micro-batch"),
      firstStep.sizes.contains("tokens")
          ? formatCount(plan.getBound(CountKind::Elements), "token")
          : formatCount(plan.getBound(CountKind::Examples), "example"));
  say("rate    {}{}, with {}", session.settings.get("optimizer.lr").str(),
      session.settings.isSetByUser("optimizer.lr") ? "" : " by default",
      session.settings.getString("optimizer.kind"));
  if (session.task->hasEvaluationSet())
    say("best    is {}", monitor.describe());
  say("out     {}", session.folder.path.string());
}

void Reporter::reportStepZero(const Measurement &firstStep) {
  if (line)
    printOutput(formatLine(*line, getFields(firstStep.metrics)));
}

void Reporter::noteExtraMicroBatches(const Work &work) {
  auto asked = session.settings.findInteger("train.accumulate");
  if (notedExtraMicroBatches || !asked ||
      countOwnMicroBatches(work) <= size_t(*asked))
    return;
  notedExtraMicroBatches = true;
  say("note: train.accumulate is {}, but step {} needs {} of the size that was "
      "compiled in; the result is the same. For fewer, recompile with a larger "
      "train.micro_tokens",
      *asked, progress.step,
      formatCount(countOwnMicroBatches(work), "micro-batch"));
}

void Reporter::reportStep(const Work &work, const Json &event) {
  noteExtraMicroBatches(work);
  unprinted = event;
  bool isFirst = !bar, isLast = progress.step == totalSteps;
  if (isLast || lineTimes.isDue(progress)) {
    if (line)
      printOutput(formatLine(*line, getFields(event)));
    unprinted = nullptr;
    progress.lineLoss = {};
    lineTimes.markDone();
  }

  auto unit = work.sizes.begin();
  double seconds = event.at("seconds");
  amountDone += unit->get<double>();
  secondsTaken += seconds;
  if (isFirst)
    bar.emplace("step", progress.step - 1, totalSteps, seconds);
  bar->update(progress.step,
              fmt::format("loss {:.4f}  {:.0f} {}/s", getMetric(event, "loss"),
                          amountDone / secondsTaken, unit.key()),
              isFirst || isLast);
}

void Reporter::reportEvaluation(const Json &event, bool isBest) const {
  std::string text;
  for (const auto &[name, value] : event.items())
    if (value.is_number_float() &&
        (name.find('/') == std::string::npos || name == monitor.getName()))
      text += fmt::format("  {} {:.4f}", name, getMetric(event, name));
  say("evaluation at step {}:{}{}", progress.step, text,
      isBest && progress.step > 0 ? "  (best)" : "");
}

void Reporter::reportEarlyStop() const {
  if (line && !unprinted.is_null())
    printOutput(formatLine(*line, getFields(unprinted)));
  say("stopping early at step {}: the {} has not improved in {}", progress.step,
      monitor.getName(),
      formatCount(progress.stopping.evaluations, "evaluation"));
}

void Reporter::reportEnd() const {
  if (progress.overflowedSteps > 0)
    say("note: skipped {} to lower the loss scale",
        formatCount(progress.overflowedSteps, "step"));
  if (int64_t faulty = progress.skippedSteps - progress.overflowedSteps)
    say("warning: skipped {} whose loss or gradient was not finite",
        formatCount(faulty, "step"));
  say("trained {} in {}; the model is in {}",
      formatCount(progress.step, "step"), formatDuration(progress.seconds),
      session.folder.getFinalPath().string());
  if (!progress.lastEvaluation.is_null())
    reportOutcome();
}

void Reporter::reportOutcome() const {
  const std::string &name = monitor.getName();
  std::filesystem::path folder = session.folder.getBestPath();
  if (Json best = Exporter::readEvaluation(folder); !best.is_null())
    say("{} {} is {:.4f}, at step {}; that model is in {}",
        best["step"] == 0 ? "warning: training did not help: the best"
                          : "the best",
        name, getMetric(best, name), best["step"].dump(), folder.string());
  else if (progress.bestEvaluation.is_null())
    say("warning: there is no best model, since no evaluation had a finite {}",
        name);
  const Json &before = progress.firstEvaluation;
  if (before.at("step") == 0)
    say("evaluation {}: {:.4f} before, {:.4f} after", name,
        getMetric(before, name), getMetric(progress.lastEvaluation, name));
}
