//===- TokenRows.cpp - Rows of a frozen table that are trained ------------===//

#include "runtime/trainer/checkpoint/TokenRows.h"

#include "formats/hub/Peft.h"

#include <numeric>
#include <set>
#include <unordered_map>

using namespace ftc;

static const Variable *findPart(const Plan &plan, const std::string &layer,
                                std::string_view part) {
  return plan.find(
      fmt::format("{}{}{}", layer, PeftConfig::tokenAdapter, part));
}

const Variable *ftc::findTokenRows(const Plan &plan, const std::string &layer) {
  return findPart(plan, layer, PeftConfig::rowsName);
}

const Variable *ftc::findTokenSlots(const Plan &plan,
                                    const std::string &layer) {
  return findPart(plan, layer, PeftConfig::tokensName);
}

std::optional<std::string> ftc::findTokenLayer(const std::string &variable) {
  size_t start = variable.rfind('/') + 1;
  size_t end = variable.find(PeftConfig::tokenAdapter, start);
  if (end == std::string::npos)
    return std::nullopt;
  return variable.substr(start, end - start);
}

std::vector<int64_t> ftc::listTrainedTokens(const VariableSource &source,
                                            const std::string &layer) {
  const Variable *slots = findTokenSlots(source.plan, layer);
  if (!slots)
    return {};
  std::vector<double> ids(slots->elements());
  source.download(*slots, 0, ids.size(), DType::F64, ids.data());
  return {ids.begin(), std::ranges::find(ids, -1)};
}

void ftc::addTrainedToken(Device &device, const std::string &layer,
                          int64_t token) {
  const Variable &table = *device.plan.find(layer + ".weight");
  size_t slot = listTrainedTokens(device, layer).size(), width = table.shape[1];
  std::vector<double> row(width);
  auto id = double(token);
  device.download(table, token * width, width, DType::F64, row.data());
  device.upload(*findTokenRows(device.plan, layer), slot * width, width,
                DType::F64, row.data());
  device.upload(*findTokenSlots(device.plan, layer), slot, 1, DType::F64, &id);
}

/// Unused rows get the same updates, so they end all but equal: in SmolLM2 they
/// are 0.01% of a usual row apart, and no special token that it knows is nearer
/// than 12% to another.
constexpr double closeness = 0.05;

/// Comparing every pair would take minutes. So rows are known by their first
/// columns, and compared only if they have the same signs in one band of those.
constexpr size_t mostColumns = 96, bands = 4;

using Row = std::span<const float>;

template <typename Visit>
static void forEachRow(const Device &device, const Variable &table,
                       Visit visit) {
  size_t rows = table.shape[0], width = table.shape[1];
  size_t most = std::max<size_t>((1 << 18) / width, 1);
  std::vector<float> piece;
  for (size_t first = 0; first < rows; first += most) {
    piece.resize(std::min(most, rows - first) * width);
    device.download(table, first * width, piece.size(), DType::F32,
                    piece.data());
    for (size_t i = 0; i * width < piece.size(); ++i)
      visit(int64_t(first + i),
            Row(&piece[i * width], std::min(width, mostColumns)));
  }
}

static uint32_t readSigns(Row row, size_t band) {
  uint32_t key = bands + band;
  for (size_t i = band; i < row.size(); i += bands)
    key = key << 1 | (row[i] > 0);
  return key;
}

static double squareLength(Row row) {
  return std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
}

static double squareDistance(Row first, Row second) {
  return std::inner_product(first.begin(), first.end(), second.begin(), 0.0,
                            std::plus(),
                            [](float a, float b) { return (a - b) * (a - b); });
}

std::vector<int64_t> ftc::findUntrainedTokens(const Device &device,
                                              const Variable &table,
                                              std::span<const int32_t> tokens) {
  std::map<int64_t, std::vector<float>> used;
  std::unordered_multimap<uint32_t, decltype(used)::iterator> bySigns;
  double total = 0;
  forEachRow(device, table, [&](int64_t token, Row row) {
    total += squareLength(row);
    if (!std::ranges::binary_search(tokens, token))
      return;
    auto entry = used.try_emplace(token, row.begin(), row.end()).first;
    for (size_t band = 0; band < bands; ++band)
      bySigns.emplace(readSigns(row, band), entry);
  });

  double limit = closeness * closeness * total / double(table.shape[0]);
  std::set<int64_t> untrained;
  for (const auto &[token, row] : used)
    if (squareLength(row) < limit)
      untrained.insert(token);
  forEachRow(device, table, [&](int64_t other, Row row) {
    for (size_t band = 0; band < bands; ++band) {
      auto [next, end] = bySigns.equal_range(readSigns(row, band));
      for (; next != end; ++next)
        if (const auto &[token, own] = *next->second;
            token != other && squareDistance(own, row) < limit)
          untrained.insert(token);
    }
  });
  return {untrained.begin(), untrained.end()};
}
