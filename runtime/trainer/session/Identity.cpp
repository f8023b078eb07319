//===- Identity.cpp - What makes two runs the same run --------------------===//

#include "runtime/trainer/session/Identity.h"

#include "support/Error.h"
#include "support/StrayBytes.h"

using namespace ftc;

Identity::Identity(const Settings &settings, Json inputs,
                   std::vector<std::string> allowedChanges)
    : settings(settings), inputs(std::move(inputs)),
      allowedChanges(std::move(allowedChanges)) {
  for (const std::string &key : this->allowedChanges)
    if (!settings.contains(key) && !this->inputs.contains(key))
      refuse("--allow-change: {}", settings.explainUnknown(key));
}

Json Identity::toJson() const {
  return {{"settings", settings.resolved()}, {"inputs", inputs}};
}

static bool isSameInput(const Json &before, const Json &now) {
  return std::ranges::any_of(
      std::array{"hash", "examples_hash"}, [&](const char *field) {
        return before.contains(field) && now.contains(field) &&
               before[field] == now[field];
      });
}

static bool hasOtherExamples(const Json &before, const Json &now) {
  const char *field = "examples_hash";
  return before.contains(field) && now.contains(field) &&
         before[field] != now[field];
}

static std::string describeInputChange(const Json &before, const Json &now) {
  std::string oldSource = before.at("source"), newSource = now.at("source");
  if (oldSource == newSource)
    return fmt::format("the contents of {} have changed", newSource);
  return fmt::format("was {}, is now {}, with other contents", oldSource,
                     newSource);
}

std::map<std::string, std::string>
Identity::findChanges(const Json &record) const {
  std::map<std::string, std::string> changes;
  // A key that only one side has comes with a change of kind, or of version.
  const Json &oldSettings = record.at("settings");
  Json newSettings = settings.resolved();
  bool kindChanged = false;
  for (const auto &[key, now] : newSettings.items()) {
    if (!oldSettings.contains(key) || oldSettings[key] == now)
      continue;
    changes[key] =
        fmt::format("was {}, is now {}", escapeBytes(oldSettings[key]).dump(),
                    escapeBytes(now).dump());
    kindChanged |= key.ends_with(".kind");
  }

  const Json &oldInputs = record.at("inputs");
  for (const auto &[key, now] : inputs.items()) {
    if (!oldInputs.contains(key))
      continue;
    if (isSameInput(oldInputs[key], now))
      changes.erase(key);
    else if (now.contains("source") && (!kindChanged || settings.contains(key)))
      changes[key] = describeInputChange(oldInputs[key], now);
  }

  // With nothing else to blame, it is ftc that reads the same file otherwise.
  if (std::ranges::none_of(changes, [](const auto &change) {
        return change.first.starts_with("data.") ||
               change.first.starts_with("model.") ||
               change.first == "eval.limit" || change.first == "train.seed";
      }))
    for (const auto &[key, now] : inputs.items())
      if (oldInputs.contains(key) && hasOtherExamples(oldInputs[key], now))
        changes[key] = fmt::format("this version of ftc makes other examples "
                                   "of {} than the run began with",
                                   now.at("source").get<std::string>());
  return changes;
}

bool Identity::hasChanged(const Json &record,
                          std::initializer_list<const char *> keys) const {
  std::map<std::string, std::string> changes = findChanges(record);
  return std::ranges::any_of(keys, [&](const char *key) {
    auto found = changes.lower_bound(key);
    return found != changes.end() && found->first.starts_with(key);
  });
}

bool Identity::affectsResult(const std::string &key) const {
  // A run that counts evaluations depends on how they are made.
  bool countsEvaluations = settings.hasValue("eval.patience") ||
                           settings.hasValue("schedule.patience");
  return settings.affectsResult(key) ||
         (key == "train.accumulate" && inputs.contains(key)) ||
         (countsEvaluations && (key == "eval.every" || key == "eval.limit"));
}

void Identity::checkAgainst(const Json &record,
                            const std::filesystem::path &origin,
                            std::string_view prefix) const {
  std::string differences, flags;
  for (const auto &[key, change] : findChanges(record)) {
    if (!key.starts_with(prefix) || std::ranges::count(allowedChanges, key) ||
        !affectsResult(key))
      continue;
    differences += fmt::format("\n  {}: {}", key, change);
    flags += " --allow-change " + key;
  }
  if (!differences.empty())
    refuse("this is not the run that wrote {}:{}\nChoose another --out to "
           "start afresh, or go on from it with{}",
           origin.string(), differences, flags);
}
