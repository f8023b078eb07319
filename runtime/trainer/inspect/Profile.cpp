//===- Profile.cpp - Where the time of a run goes -------------------------===//

#include "runtime/trainer/inspect/Profile.h"

#include "support/Console.h"
#include "support/Files.h"
#include "support/Ownership.h"

#include <numeric>

using namespace ftc;

/// About 40 MB of trace.
constexpr size_t mostSlices = 200'000;

Profile::Profile(Device &device) : device(device), origins(device.plan) {
  device.timesListener = std::bind_front(&Profile::add, this);
}

size_t Profile::findRow(const std::string &label, const RecipePlace &place) {
  auto [found, isNew] =
      rowNumbers.try_emplace({label, place.name, place.line}, rows.size());
  if (isNew)
    rows.push_back({label, place});
  return found->second;
}

void Profile::add(std::string_view function, const Counts &counts,
                  std::span<const double> seconds) {
  double total = std::accumulate(seconds.begin(), seconds.end(), 0.0);
  double start = clock.seconds() - total;
  isTraceFull |= slices.size() + seconds.size() >= mostSlices;
  if (!isTraceFull)
    slices.push_back({findRow(std::string(function), {}), start, total});

  std::vector<int32_t> positions;
  if (const Variable *variable = device.plan.find("batch/positions")) {
    positions.resize(device.plan.getCount(counts, CountKind::Elements));
    device.download(*variable, 0, positions.size(), DType::I32,
                    positions.data());
  }
  const std::vector<Launch> &launches = device.plan.getFunction(function);
  for (size_t i = 0; i < launches.size(); start += seconds[i++]) {
    LaunchWork work = countWork(origins, launches[i], counts, positions);
    size_t number =
        findRow(origins.getLabel(launches[i]), origins.getPlace(function, i));
    Row &row = rows[number];
    row.seconds += seconds[i];
    row.work.flops += work.flops;
    row.work.bytes += work.bytes;
    ++row.calls;
    if (!isTraceFull)
      slices.push_back({number, start, seconds[i], work});
  }
}

static std::string formatRate(double amount, double seconds) {
  return amount > 0 && seconds > 0
             ? fmt::format("{:.1f}", amount / seconds / 1e9)
             : "-";
}

std::string Profile::formatTable() const {
  std::vector<Row> shown;
  std::ranges::copy_if(rows, std::back_inserter(shown),
                       [](const Row &row) { return row.calls > 0; });
  std::ranges::stable_sort(shown, std::greater(), &Row::seconds);

  std::array<Row, 5> totals = {{{"all products"},
                                {"all convolutions"},
                                {"all collectives"},
                                {"all kernels and copies"},
                                {"everything"}}};
  size_t labelWidth = 0, nameWidth = 4;
  for (const Row &row : shown) {
    size_t group = row.label.starts_with("product ")       ? 0
                   : row.label.starts_with("convolution ") ? 1
                   : row.label.starts_with("collective,")  ? 2
                                                           : 3;
    for (Row *total : {&totals[group], &totals.back()}) {
      total->seconds += row.seconds;
      total->work.flops += row.work.flops;
      total->work.bytes += row.work.bytes;
      total->calls += row.calls;
    }
    labelWidth = std::max(labelWidth, row.label.size());
    nameWidth = std::max(nameWidth, row.place.name.size());
  }
  std::ranges::copy_if(totals, std::back_inserter(shown),
                       [](const Row &row) { return row.calls > 0; });

  std::string text = fmt::format(
      "  seconds   share    calls  GFLOP/s     GB/s  {:{}}  {:{}}  line",
      "kernel", labelWidth + 1, "name", nameWidth);
  for (const Row &row : shown) {
    text += fmt::format(
        "\n{:9.4f} {:6.1f}% {:8} {:>8} {:>8}  {:{}}  {:{}}  {}", row.seconds,
        100 * row.seconds / std::max(totals.back().seconds, 1e-12), row.calls,
        formatRate(row.work.flops, row.seconds),
        formatRate(row.work.bytes, row.seconds), row.label, labelWidth + 1,
        row.place.name, nameWidth, row.place.line);
    text.erase(text.find_last_not_of(' ') + 1);
  }
  return text;
}

// In Chrome's trace event format, with whole nanoseconds so that slices nest.
void Profile::writeTrace(const std::filesystem::path &path) const {
  Json title = {{"ph", "M"},
                {"name", "process_name"},
                {"pid", 1},
                {"args", {{"name", device.describe()}}}};
  std::string text = "{\"traceEvents\":[\n" + title.dump();
  auto toNanoseconds = [](double seconds) {
    return int64_t(std::max(seconds, 0.0) * 1e9);
  };
  for (const Slice &slice : slices) {
    const Row &row = rows[slice.row];
    bool isLaunch = row.calls > 0;
    // A gap of 2 ns at each end keeps a reader's rounding from crossing them.
    int64_t gap = isLaunch ? 2 : 0, start = toNanoseconds(slice.start) + gap;
    int64_t end = toNanoseconds(slice.start + slice.seconds) - gap;
    Json event = {{"ph", "X"},
                  {"name", row.label},
                  {"cat", isLaunch ? "launch" : "function"},
                  {"pid", 1},
                  {"tid", 1},
                  {"ts", double(start) / 1e3},
                  {"dur", double(std::max<int64_t>(end - start, 0)) / 1e3}};
    if (isLaunch)
      event["args"] = {{"name", row.place.name},
                       {"line", row.place.line},
                       {"flops", int64_t(slice.work.flops)},
                       {"bytes", int64_t(slice.work.bytes)}};
    text += ",\n" + event.dump();
  }
  replaceOwnFile(path, text + "\n]}\n");
}

void Profile::report(const std::filesystem::path &folder) const {
  if (slices.empty())
    return say("note: nothing was computed, so there is no profile");
  printMessage(formatTable());
  createFolders(folder);
  writeTrace(folder / "trace.json");
  say("the trace{} is in {}; open it in Perfetto",
      isTraceFull ? " of the first " + formatCount(slices.size(), "event") : "",
      (folder / "trace.json").string());
}
