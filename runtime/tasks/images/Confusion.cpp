//===- Confusion.cpp - Scores from one confusion matrix -------------------===//

#include "runtime/tasks/images/Confusion.h"

#include "runtime/core/distributed/Ranks.h"

#include <cmath>

using namespace ftc;

Confusion::Confusion(std::vector<std::string> names,
                     std::optional<size_t> leftOut)
    : classes(std::move(names)), leftOut(leftOut),
      counts(classes.size(), std::vector<uint64_t>(classes.size())) {}

void Confusion::add(const Grid<int32_t> &truth,
                    const Grid<int32_t> &prediction) {
  for (size_t pixel = 0; pixel < truth.values.size(); ++pixel)
    if (truth.values[pixel] != Sample::ignored)
      ++counts[truth.values[pixel]][prediction.values[pixel]];
}

void Confusion::sumOverRanks() {
  for (std::vector<uint64_t> &row : counts) {
    std::vector<double> sums(row.begin(), row.end());
    Ranks::get().sum(sums);
    row.assign(sums.begin(), sums.end());
  }
}

Confusion::Tally Confusion::tally(size_t index) const {
  Tally result{double(counts[index][index])};
  for (size_t other = 0; other < classes.size(); ++other) {
    result.truth += double(counts[index][other]);
    result.predicted += double(counts[other][index]);
  }
  return result;
}

Json Confusion::getScores() const {
  static constexpr std::array names = {"dice", "iou", "precision", "recall",
                                       "accuracy"};
  Json overall, perClass;
  std::array<double, names.size()> sums = {};
  double scored = 0, allHits = 0, allPixels = 0;
  for (size_t index = 0; index < classes.size(); ++index) {
    auto [hits, truth, predicted] = tally(index);
    // A class's own accuracy is the share of its pixels that are right.
    std::array scores = {
        2 * hits / (truth + predicted), hits / (truth + predicted - hits),
        hits / std::max(predicted, 1.0), hits / truth, hits / truth};
    bool isScored = truth > 0 && index != leftOut;
    for (size_t i = 0; i < names.size(); ++i) {
      perClass[fmt::format("{}/{}", names[i], classes[index])] =
          truth > 0 ? scores[i] : NAN;
      sums[i] += isScored ? scores[i] : 0;
    }
    scored += isScored;
    allHits += hits;
    allPixels += truth;
  }
  for (size_t i = 0; i < names.size(); ++i)
    overall[names[i]] = scored > 0 ? sums[i] / scored : NAN;
  overall["accuracy"] = allHits / allPixels;
  overall.update(perClass);
  return overall;
}

std::vector<std::string> Confusion::listScoreNames() const {
  std::vector<std::string> names;
  Json scores = getScores();
  for (const auto &[name, value] : scores.items())
    names.push_back(name);
  return names;
}

Json Confusion::toJson() const {
  Json json = getScores();
  for (size_t index = 0; index < classes.size(); ++index)
    json["support/" + classes[index]] = uint64_t(tally(index).truth);
  json["confusion"] = counts;
  return json;
}
