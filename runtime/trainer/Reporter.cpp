//===- Reporter.cpp - What a person watching a run sees -------------------===//

#include "runtime/trainer/Reporter.h"

#include "runtime/logging/Console.h"
#include "support/Error.h"

#include <cmath>

using namespace ftc;

constexpr const char *defaultLine =
    "step {step}/{total}  loss {mean_loss:.4f}  lr {lr:.3g}";

static std::vector<Interval> getLineIntervals(const Settings &settings) {
  if (settings.hasValue("log.every"))
    return settings.getIntervals("log.every");
  return {{10, Interval::Unit::Steps}};
}

/// NaN for a metric that isn't there, or that JSON turned into null.
static double getMetric(const Json &event, const std::string &name) {
  return event.contains(name) && event[name].is_number()
             ? event[name].get<double>()
             : NAN;
}

Reporter::Reporter(const Session &session, const Course &course,
                   Progress &progress)
    : session(session), progress(progress),
      totalSteps(course.countSteps(progress)),
      totalEpochs(course.countEpochs(progress)),
      line(session.settings.findString("log.line")),
      lineTimes(getLineIntervals(session.settings)) {
  if (!line && session.settings.hasValue("log.every") && !lineTimes.isNever())
    line = defaultLine;
  try {
    formatLine(line.value_or(""), getFields({}));
  } catch (const InputError &error) {
    session.settings.reject("log.line",
                            std::format("log.line {}", error.what()));
  }
}

LineFields Reporter::getFields(const Json &metrics) const {
  bool endedEpoch = progress.step > 0 && progress.position == 0;
  double rate = progress.step ? double(progress.step) / progress.seconds : 0;
  LineFields fields = {{"step", progress.step},
                       {"total", totalSteps},
                       {"epoch", progress.epoch + (endedEpoch ? 0 : 1)},
                       {"total_epochs", totalEpochs},
                       {"mean_loss", progress.lineLoss.count
                                         ? progress.lineLoss.get()
                                         : getMetric(metrics, "loss")},
                       {"elapsed", progress.seconds},
                       {"steps_per_second", rate}};
  for (const Variable &metric : session.plan.withRole(Role::Metric))
    fields.emplace(metric.shortName(), getMetric(metrics, metric.shortName()));
  fields.emplace("loss_scale", progress.lossScale == 0
                                   ? 1
                                   : getMetric(metrics, "loss_scale"));
  return fields;
}

void Reporter::reportStart(std::string_view origin,
                           const Work &firstStep) const {
  const Plan &plan = session.plan;
  size_t parameters = 0, frozen = 0;
  for (const Variable &parameter : plan.withRole(Role::Parameter)) {
    parameters += parameter.elements();
    frozen += parameter.frozen ? parameter.elements() : 0;
  }
  say("device  {}, {} planned{}{}", session.device->describe(),
      formatBytes(plan.arenaBytes + plan.workspaceBytes),
      plan.recompute == "none" ? "" : ", recomputing activations",
      plan.optimized ? "" : ", compiled with -O0");
  if (std::string kernels = session.device->describeKernels(); !kernels.empty())
    printMessage(kernels);
  say("model   {}{}, from {}", formatCount(parameters, "parameter"),
      frozen ? std::format(" ({} frozen)", groupDigits(std::to_string(frozen)))
             : "",
      origin);
  printMessage(session.task->describe());
  say("run     {} of {} in {}; the next takes {} of up to {}",
      formatCount(totalSteps, "step"),
      formatCount(session.settings.getInteger("train.batch"), "example"),
      formatCount(totalEpochs, "epoch"), formatCount(firstStep.passes, "pass"),
      formatCount(plan.bounds.tokens, "token"));
  say("out     {}", session.folder.path.string());
}

void Reporter::reportStepZero(const Measurement &firstStep) {
  if (line)
    printOutput(formatLine(*line, getFields(firstStep.metrics)));
}

void Reporter::noteExtraPasses(const Work &work) {
  auto asked = session.settings.findInteger("train.accumulate");
  if (notedExtraPasses || !asked || int64_t(work.passes) <= *asked)
    return;
  notedExtraPasses = true;
  say("note: train.accumulate is {}, but step {} needs {} of the size that was "
      "compiled in; the result is the same. For fewer, recompile with a larger "
      "train.micro_tokens",
      *asked, progress.step, formatCount(work.passes, "pass"));
}

void Reporter::reportStep(const Measurement &step, double seconds) {
  noteExtraPasses(step.work);
  bool isFirst = !bar, isLast = progress.step == totalSteps;
  if (isLast || lineTimes.isDue(progress)) {
    if (line)
      printOutput(formatLine(*line, getFields(step.metrics)));
    progress.lineLoss = {};
    lineTimes.markDone();
  }

  auto unit = step.work.sizes.begin();
  amountDone += unit->get<double>();
  secondsTaken += seconds;
  if (isFirst)
    bar.emplace("step", progress.step - 1, totalSteps, seconds);
  bar->update(progress.step,
              std::format("loss {:.4f}  {:.0f} {}/s", step.get("loss"),
                          amountDone / secondsTaken, unit.key()),
              isFirst || isLast);
}

void Reporter::reportEvaluation(const Json &event) const {
  std::string text;
  for (const auto &[name, value] : event.items())
    if (session.plan.find("metric/" + name))
      text += std::format("  {} {:.4f}", name, getMetric(event, name));
  say("evaluation at step {}:{}", progress.step, text);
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
  const Json &before = progress.firstEvaluation;
  if (!before.is_null() && before.at("step") == 0)
    say("evaluation loss: {:.4f} before, {:.4f} after",
        getMetric(before, "loss"), getMetric(progress.lastEvaluation, "loss"));
}
