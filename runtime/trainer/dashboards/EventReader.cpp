//===- EventReader.cpp - Following metrics.jsonl as it grows --------------===//

#include "runtime/trainer/dashboards/EventReader.h"

#include "runtime/trainer/logging/MetricsLog.h"

#include <set>

using namespace ftc;

/// Whether a field says how much was done or when, rather than how well.
static bool isBookkeeping(const std::string &field) {
  static const std::set<std::string> fields = {
      "step",     "timestamp",    "tokens",       "trained_tokens",
      "examples", "images",       "pixels",       "loss_scale_streak",
      "seconds",  "data_seconds", "memory_bytes", "best_step"};
  return fields.contains(field) || field.starts_with("support/");
}

static void addCosts(const Json &line, std::vector<Scalar> &scalars) {
  auto add = [&](std::string_view name, const char *field, double divisor) {
    if (line.contains(field) && line[field].is_number() && divisor > 0)
      scalars.push_back(
          {fmt::format("perf/{}", name), line[field].get<double>() / divisor});
  };
  double seconds = line.value("seconds", 0.0);
  add("tokens_per_second", "tokens", seconds);
  add("images_per_second", "images", seconds);
  add("step_seconds", "seconds", 1);
  add("data_seconds", "data_seconds", 1);
  add("memory_gib", "memory_bytes", 0x1p30);
}

static std::optional<RunEvent> decodeEvent(const std::string &text) {
  Json line = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!line.is_object())
    return std::nullopt;
  RunEvent event{line.value("event", ""), line.value("step", int64_t(0)),
                 line.value("timestamp", getTimestamp())};
  bool isStep = event.kind == "step";
  if (!isStep && event.kind != "eval" && event.kind != "epoch")
    return std::nullopt;
  std::string prefix = isStep ? "train/" : event.kind + "/";
  for (const auto &[field, value] : line.items())
    if (value.is_number() && !isBookkeeping(field))
      event.scalars.push_back({prefix + field, value.get<double>()});
  if (isStep)
    addCosts(line, event.scalars);
  return event;
}

std::optional<RunEvent> EventReader::next() {
  file.clear();
  for (std::string piece; std::getline(file, piece);) {
    partial += piece;
    if (file.eof())
      break;
    std::optional<RunEvent> event = decodeEvent(std::exchange(partial, ""));
    if (event)
      return event;
  }
  return std::nullopt;
}
