//===- Monitor.cpp - The metric that decides what is best -----------------===//

#include "runtime/trainer/session/Monitor.h"

#include "support/Console.h"
#include "support/Suggest.h"

#include <cmath>

using namespace ftc;

/// The relative gain that ends a plateau, as in PyTorch's ReduceLROnPlateau.
constexpr double plateauThreshold = 1e-4;

double ftc::getMetric(const Json &event, const std::string &name) {
  return event.contains(name) && event[name].is_number()
             ? event[name].get<double>()
             : NAN;
}

/// `dice` for `dice/road`.
static std::string getFamily(const std::string &name) {
  return name.substr(0, name.find('/'));
}

/// A term of the loss may be named like a score, as `dice` is.
static std::string nameTerm(const std::string &name) { return "loss/" + name; }

static std::vector<std::string>
listMetrics(const std::vector<std::string> &compiled,
            const std::vector<std::string> &scores) {
  std::vector<std::string> names = {"loss"};
  names.insert(names.end(), scores.begin(), scores.end());
  for (const std::string &name : compiled)
    if (name != "loss" && name != "grad_norm" && name != "lr")
      names.push_back(std::ranges::count(scores, name) ? nameTerm(name) : name);
  return names;
}

static std::vector<std::string> listCompiledMetrics(const Plan &plan) {
  std::vector<std::string> names;
  for (const Variable &variable : plan.withRole(Role::Metric))
    names.push_back(variable.shortName());
  return names;
}

static void requireMetric(const Settings &settings, std::string_view key,
                          const std::string &name,
                          const std::vector<std::string> &known) {
  if (!std::ranges::count(known, name))
    settings.reject(
        key, fmt::format("{} names '{}', but an evaluation has only {}{}", key,
                         name, quotedList(known), didYouMean(name, known)));
}

MetricChoice::MetricChoice(const Settings &settings, const Plan &plan,
                           const Task &task)
    : MetricChoice(settings, listCompiledMetrics(plan), task.getScoreNames()) {}

MetricChoice::MetricChoice(const Settings &settings,
                           const std::vector<std::string> &compiled,
                           const std::vector<std::string> &scores)
    : names(listMetrics(compiled, scores)) {
  if (!settings.hasValue("eval.metrics"))
    return;
  std::vector<std::string> asked = settings.getStrings("eval.metrics"), kept;
  for (const std::string &name : asked)
    requireMetric(settings, "eval.metrics", name, names);
  asked.emplace_back("loss");
  for (const std::string &name : names) {
    bool isAsked = std::ranges::count(asked, name) ||
                   std::ranges::count(asked, getFamily(name));
    (isAsked ? kept : dropped).push_back(name);
  }
  names = std::move(kept);
}

Json MetricChoice::select(const Json &metrics, const Json &scores) const {
  Json all;
  for (const auto &[name, value] : metrics.items())
    all[scores.contains(name) ? nameTerm(name) : name] = value;
  all.update(scores);
  for (const std::string &name : dropped)
    all.erase(name);
  return all;
}

static std::string chooseMonitored(const Settings &settings, const Plan &plan,
                                   const Task &task) {
  MetricChoice choice(settings, plan, task);
  choice.checkMonitor(settings);
  if (std::optional<std::string> name = settings.findString("eval.monitor"))
    return *name;
  std::string usual = task.getDefaultMonitor();
  if (std::ranges::count(choice.names, usual))
    return usual;
  std::vector<std::string> asked = settings.getStrings("eval.metrics");
  return asked.empty() ? "loss" : asked.front();
}

static bool isMaximized(const Settings &settings, const std::string &metric) {
  if (std::optional<std::string> mode = settings.findString("eval.mode"))
    return mode == "max";
  auto mentions = [&](std::initializer_list<const char *> words) {
    return std::ranges::any_of(words, [&](const char *word) {
      return fmt::format("_{}_", getFamily(metric))
                 .find(fmt::format("_{}_", word)) != std::string::npos;
    });
  };
  if (mentions({"loss", "error", "perplexity"}))
    return false;
  if (!mentions({"dice", "iou", "precision", "recall", "accuracy", "margin"}))
    settings.reject("eval.monitor",
                    fmt::format("it is not evident whether a higher '{}' is "
                                "better; set eval.mode to min or max",
                                metric));
  return true;
}

void MetricChoice::checkMonitor(const Settings &settings) const {
  if (std::optional<std::string> name = settings.findString("eval.monitor")) {
    requireMetric(settings, "eval.monitor", *name, names);
    isMaximized(settings, *name);
  }
}

Monitor::Monitor(const Settings &settings, const Plan &plan, const Task &task)
    : metric(chooseMonitored(settings, plan, task)),
      maximizes(isMaximized(settings, metric)),
      patience(settings.findInteger("eval.patience")),
      minDelta(settings.getNumber("eval.min_delta")) {
  if (plan.find("step/plateaus"))
    plateauPatience =
        int64_t(settings.findNumber("schedule.patience").value_or(0));
  if (task.hasEvaluationSet() && !settings.getIntervals("eval.every").empty()) {
    if (!patience && minDelta > 0)
      say("note: eval.min_delta has no effect, since there is no "
          "eval.patience");
    return;
  }
  std::string_view reason =
      task.hasEvaluationSet() ? "eval.every is never" : "there is no data.eval";
  if (plateauPatience)
    settings.reject(
        "schedule.kind",
        fmt::format("this schedule follows the evaluations, but {}", reason));
  for (const char *key : {"eval.metrics", "eval.monitor", "eval.mode",
                          "eval.patience", "eval.min_delta"})
    if (settings.isSetByUser(key) && settings.hasValue(key))
      say("note: {} has no effect, since {}", key, reason);
}

bool Monitor::beats(double value, const Json &reference, double margin) const {
  if (!std::isfinite(value) || reference.is_null())
    return std::isfinite(value);
  double gain = value - reference.get<double>();
  return (maximizes ? gain : -gain) > margin;
}

void Monitor::extend(Plateau &plateau, double value, double margin) const {
  if (beats(value, plateau.reference, margin))
    plateau = {.reference = value};
  else
    ++plateau.evaluations;
}

bool Monitor::observe(const Json &event, Progress &progress) const {
  double value = getMetric(event, metric);
  // A score with nothing to count says nothing of the model. A loss that is not
  // finite does, and so counts against the patience.
  if (std::isnan(value) && std::isfinite(getMetric(event, "loss")))
    return false;
  extend(progress.stopping, value, minDelta);
  if (plateauPatience) {
    const Json &level = progress.plateau.reference;
    extend(progress.plateau, value,
           level.is_null() ? 0 : plateauThreshold * std::abs(double(level)));
    if (progress.plateau.evaluations > *plateauPatience) {
      ++progress.plateaus;
      progress.plateau.evaluations = 0;
    }
  }
  Json &best = progress.bestEvaluation;
  if (!beats(value, best.contains(metric) ? best[metric] : Json(), 0))
    return false;
  best = event;
  return true;
}

void Monitor::forget(Progress &progress) {
  progress.firstEvaluation = progress.lastEvaluation = nullptr;
  progress.bestEvaluation = nullptr;
  progress.evaluationIsDue = true;
  progress.stopping = progress.plateau = {};
}

std::string Monitor::describe() const {
  return fmt::format(
      "the {} {}{}", maximizes ? "highest" : "lowest", metric,
      patience ? fmt::format(", with a patience of {}", *patience) : "");
}
