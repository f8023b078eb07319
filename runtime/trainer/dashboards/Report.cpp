//===- Report.cpp - The file report.html ----------------------------------===//

#include "runtime/trainer/dashboards/Report.h"

#include "runtime/trainer/checkpoint/Export.h"
#include "runtime/trainer/dashboards/Chart.h"
#include "runtime/trainer/dashboards/Encoding.h"
#include "runtime/trainer/dashboards/EventReader.h"
#include "runtime/trainer/dashboards/ReportSamples.h"
#include "runtime/trainer/dashboards/ReportStyle.h"
#include "runtime/trainer/session/RunFolder.h"
#include "support/Files.h"
#include "support/Text.h"
#include "support/Units.h"

#include <fmt/chrono.h>

using namespace ftc;

constexpr int secondsBetweenReports = 10;

namespace {
class Report final : public Dashboard {
public:
  explicit Report(const RunFacts &facts) : facts(facts), events(facts.folder) {}

  void update(RunState state) override;

private:
  void take(const RunEvent &event);
  const Curve *findCurve(const std::string &name) const;
  /// `tokens` or `images`.
  std::string getUnit() const {
    return findCurve("perf/images_per_second") ? "images" : "tokens";
  }

  std::string showPage(RunState state) const;
  std::string showTiles(RunState state) const;
  std::string showChart(std::string_view title, Chart chart) const;
  std::string showTraining() const;
  std::string showEvaluation() const;
  std::string showClassScores() const;

  const RunFacts &facts;
  EventReader events;
  std::map<std::string, Curve> curves;
  int64_t step = 0;
  std::optional<RunEvent> evaluation;
  std::string samples;
  bool isStale = true, samplesAreStale = false, showsEvents = false;
  Stopwatch sinceWritten;
};
} // namespace

/// Such as `eval/dice/road`.
static bool isClassScore(std::string_view name) {
  return std::ranges::count(name, '/') > 1;
}

void Report::take(const RunEvent &event) {
  for (const Scalar &scalar : event.scalars)
    if (!isClassScore(scalar.name))
      curves[scalar.name].add(event.step, scalar.value);
  step = event.step;
  isStale = true;
  if (event.kind == "eval") {
    evaluation = event;
    samplesAreStale = true;
  }
}

const Curve *Report::findCurve(const std::string &name) const {
  auto found = curves.find(name);
  return found == curves.end() ? nullptr : &found->second;
}

static uint64_t countPlannedBytes(const RunFacts &facts) {
  uint64_t total = 0;
  for (const RunFacts::MemoryPart &part : facts.memory)
    total += part.bytes;
  return total;
}

std::string Report::showTiles(RunState state) const {
  std::string html;
  auto add = [&](std::string_view label, std::string_view value,
                 std::string_view detail) {
    html += fmt::format(
        R"(<div class="card"><span>{}</span><b>{}</b><span>{}</span></div>)",
        escapeHtml(label), value, detail);
  };
  add("Step", formatReading(double(step)),
      "of " + formatReading(double(facts.totalSteps)));
  if (const Curve *loss = findCurve("train/loss"))
    add("Training loss", formatReading(loss->getLatest()), "in the last step");
  if (Json best = Exporter::readEvaluation(facts.folder / "best");
      best[facts.monitor].is_number())
    add("Best evaluation " + facts.monitor,
        formatReading(best[facts.monitor].get<double>()),
        "at step " + escapeHtml(best["step"].dump()));
  if (const Curve *speed = findCurve("perf/" + getUnit() + "_per_second"))
    add("Throughput", formatReading(speed->getStretches().back().getMean()),
        getUnit() + " a second");
  if (const Curve *seconds = findCurve("perf/step_seconds")) {
    double left = seconds->getSum() / double(seconds->countValues()) *
                  double(facts.totalSteps - step);
    add("Time in steps", formatDuration(seconds->getSum()),
        state == RunState::Running ? formatDuration(left) + " left"
                                   : "without evaluation");
  }
  const Curve *memory = findCurve("perf/memory_gib");
  add("Planned memory", formatBytes(countPlannedBytes(facts)),
      memory ? formatBytes(uint64_t(memory->getLatest() * 0x1p30)) + " in use"
             : "");
  return fmt::format("<div class=\"tiles\">{}</div>\n", html);
}

std::string Report::showChart(std::string_view title, Chart chart) const {
  std::string readings;
  auto addReading = [&](const Curve *curve, std::string_view style) {
    if (curve)
      readings += fmt::format(R"(<span class="{}">{} {}</span>)", style,
                              chart.training && chart.evaluation ? style : "",
                              formatReading(curve->getLatest()));
  };
  addReading(chart.training, "train");
  addReading(chart.evaluation, "eval");
  if (readings.empty())
    return "";
  chart.totalSteps = std::max(facts.totalSteps, step);
  return fmt::format("<figure class=\"card{}\"><figcaption><b>{}</b>{}"
                     "</figcaption>{}</figure>\n",
                     chart.isWide ? " wide" : "", escapeHtml(title), readings,
                     chart.draw());
}

static std::string showChartSection(std::string_view title,
                                    const std::string &charts) {
  if (charts.empty())
    return "";
  return fmt::format("<h2>{}</h2><div class=\"charts\">\n{}</div>\n", title,
                     charts);
}

std::string Report::showTraining() const {
  std::string charts =
      showChart("Loss", {.training = findCurve("train/loss"),
                         .evaluation = findCurve("eval/loss"),
                         .isWide = true,
                         .mayBeLogarithmic = true}) +
      showChart("Learning rate", {findCurve("train/lr")}) +
      showChart("Gradient norm", {.training = findCurve("train/grad_norm"),
                                  .mayBeLogarithmic = true}) +
      showChart("Throughput, " + getUnit() + "/s",
                {findCurve("perf/" + getUnit() + "_per_second")});
  for (const auto &[name, curve] : curves)
    if (name.starts_with("train/") && name != "train/loss" &&
        name != "train/lr" && name != "train/grad_norm")
      charts += showChart(name.substr(name.find('/') + 1), {&curve});
  return showChartSection("Training, by step", charts);
}

std::string Report::showClassScores() const {
  if (!evaluation)
    return "";
  std::set<std::string> scores;
  std::map<std::string, std::map<std::string, double>> classes;
  for (const auto &[name, value] : evaluation->scalars) {
    if (!isClassScore(name))
      continue;
    size_t first = name.find('/') + 1, second = name.find('/', first) + 1;
    std::string score = name.substr(first, second - 1 - first);
    scores.insert(score);
    classes[name.substr(second)][score] = value;
  }
  if (classes.empty())
    return "";
  std::string rows =
      fmt::format("<tr><th>Class, at step {}</th>", evaluation->step);
  for (const std::string &score : scores)
    rows += fmt::format("<th>{}</th>", escapeHtml(score));
  for (const auto &[name, values] : classes) {
    rows += fmt::format("</tr><tr><td>{}</td>", escapeHtml(name));
    for (const std::string &score : scores)
      rows += values.contains(score)
                  ? fmt::format("<td>{:.4f}</td>", values.at(score))
                  : "<td></td>";
  }
  return fmt::format(
      "<div class=\"card scores\"><table>{}</tr></table></div>\n", rows);
}

std::string Report::showEvaluation() const {
  std::string charts;
  for (const auto &[name, curve] : curves)
    if (name.starts_with("eval/"))
      charts +=
          showChart(name.substr(name.find('/') + 1), {.evaluation = &curve});
  std::string html =
      showChartSection("Evaluation, by step", charts) + showClassScores();
  if (samples.empty() && getUnit() == "tokens" && step > 0)
    return html + "<h2>Sample answers</h2><p class=\"hint\">Set data.eval and "
                  "eval.samples to see the model's answers here.</p>\n";
  return html + samples;
}

static std::string showMemoryPlan(const RunFacts &facts) {
  constexpr std::array colors = {"#2f6fdf", "#e0701a", "#2a9d78", "#a35bd6",
                                 "#d9a514", "#d6548a", "#7b8798"};
  std::string bar, rows;
  size_t index = 0;
  for (const auto &[name, bytes] : facts.memory) {
    const char *color = colors[index++ % colors.size()];
    double percent = 100 * double(bytes) / double(countPlannedBytes(facts));
    bar += fmt::format(R"(<span style="width:{:.2f}%;background:{}"></span>)",
                       percent, color);
    rows += fmt::format(
        R"(<tr><td><span class="swatch" style="background:{}"></span>{}</td>)"
        R"(<td title="{} bytes">{}</td><td>{:.1f}%</td></tr>)",
        color, name, bytes, formatBytes(bytes), percent);
  }
  return fmt::format("<h2>Memory plan</h2><div class=\"card\"><div "
                     "class=\"bar\">{}</div><table>{}</table></div>\n",
                     bar, rows);
}

static std::string showData(const RunFacts &facts) {
  std::string lines;
  for (std::string_view rest = facts.data; !rest.empty();)
    lines += fmt::format("<p>{}</p>", escapeHtml(takeLine(rest)));
  return fmt::format("<h2>Data</h2><div class=\"card\">{}</div>\n", lines);
}

static std::string showSettingsTable(const RunFacts &facts) {
  constexpr size_t longestValue = 1000;
  std::string rows;
  for (const auto &[key, value] : facts.settings)
    rows += fmt::format("<tr><td>{}</td><td>{}</td></tr>\n", escapeHtml(key),
                        escapeHtml(shortenText(value, longestValue)));
  return fmt::format("<details class=\"card\"><summary>Settings</summary>"
                     "<table>\n{}</table></details>\n",
                     rows);
}

std::string Report::showPage(RunState state) const {
  constexpr std::array states = {"running", "complete", "interrupted",
                                 "failed"};
  auto now = std::chrono::floor<std::chrono::seconds>(
      std::chrono::system_clock::now());
  std::string reload =
      state == RunState::Running
          ? fmt::format(R"(<meta http-equiv="refresh" content="{}">)",
                        3 * secondsBetweenReports)
          : "";
  return fmt::format(
      R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">{0}
<title>{1}: {2}</title><style>{3}</style></head><body>
<header><h1>{1} <i class="{2}">{2}</i></h1>
<p>{4} &middot; {5} &middot; ftc {6} &middot; as of {7:%F %T} UTC</p></header>
{8}</body></html>
)",
      reload, escapeHtml(facts.recipe), states[size_t(state)], reportStyle,
      escapeHtml(facts.folder.string()), escapeHtml(facts.device), FTC_VERSION,
      now,
      showTiles(state) + showTraining() + showEvaluation() + showData(facts) +
          showMemoryPlan(facts) + showSettingsTable(facts));
}

void Report::update(RunState state) {
  while (std::optional<RunEvent> event = events.next())
    take(*event);
  bool isDue = !showsEvents || sinceWritten.seconds() >= secondsBetweenReports;
  if (state == RunState::Running && !(isStale && isDue))
    return;
  if (std::exchange(samplesAreStale, false))
    samples = showEvaluationSamples(facts, evaluation.value().step);
  replaceFile(facts.folder / reportFileName, showPage(state));
  isStale = false;
  showsEvents = step > 0;
  sinceWritten.restart();
}

std::unique_ptr<Dashboard> ftc::createReport(const RunFacts &facts) {
  return std::make_unique<Report>(facts);
}
