//===- TrialChecks.cpp - Whether two trainers took the same step ----------===//

#include "tools/ftc/TrialChecks.h"

#include <cmath>
#include <fmt/format.h>

namespace ftc {

/// A limit allows so many times the change that the shake makes.
constexpr double shakeMargin = 4;

double getRoundingShake(std::string_view precision) {
  // For f32 this is many roundings, as Winograd's convolutions need.
  return precision == "bf16" ? 0x1p-8 : precision == "f16" ? 0x1p-11 : 0x1p-17;
}

/// JSON has null for what is not finite.
static double toTrialNumber(const Json &json) {
  return json.is_number() ? json.get<double>() : NAN;
}

/// The L2 distance of two sketches, or the norm of one.
static double measureSketch(const Json &first, const Json *second = nullptr) {
  double sum = 0;
  for (size_t i = 0; i < first.size(); ++i) {
    double x =
        toTrialNumber(first[i]) - (second ? toTrialNumber((*second)[i]) : 0);
    sum += x * x;
  }
  return std::sqrt(sum);
}

static TrialCheck makeTrialCheck(std::string what, double error, double limit,
                                 double size) {
  size = size > 0 ? size : 1;
  return {std::move(what), error / size, limit / size};
}

static void addWorstChecks(std::vector<TrialCheck> each, const char *noun,
                           std::vector<TrialCheck> &checks) {
  constexpr ptrdiff_t mostFailures = 5;
  std::ranges::stable_sort(each, std::greater(), [](const TrialCheck &check) {
    double excess = check.error == 0 ? 0 : check.error / check.limit;
    return std::isnan(excess) ? INFINITY : excess;
  });
  ptrdiff_t failures = std::ranges::count(each, false, &TrialCheck::holds);
  size_t total = each.size();
  each.resize(std::clamp<ptrdiff_t>(failures, !each.empty(), mostFailures));
  for (TrialCheck &check : each)
    check.what = failures ? fmt::format("the {} of {} ({} of {} differ)", noun,
                                        check.what, failures, total)
                          : fmt::format("the {} of {} (the worst of {})", noun,
                                        check.what, total);
  checks.insert(checks.end(), each.begin(), each.end());
}

std::vector<TrialCheck> compareTrials(const Json &actual, const Json &expected,
                                      std::string_view precision) {
  double shake = getRoundingShake(precision);
  double least = std::max(1e-4, shakeMargin * shake);
  const Json &shaken = expected.at("shaken");
  std::vector<TrialCheck> checks, gradients, updates;

  // A reported metric may be a difference of terms as large as the loss.
  double loss = std::abs(toTrialNumber(expected["metrics"]["loss"]));
  for (const auto &[name, json] : expected["metrics"].items()) {
    double value = toTrialNumber(json);
    bool isOwnScale = name == "grad_norm" || name == "lr";
    double size = std::max(std::abs(value), isOwnScale ? 0 : loss);
    auto measure = [&](const Json &other) {
      return std::abs(toTrialNumber(other["metrics"].value(name, Json())) -
                      value);
    };
    checks.push_back(
        makeTrialCheck(name, measure(actual),
                       least * size + shakeMargin * measure(shaken), size));
  }

  double wholeNorm = toTrialNumber(expected["metrics"]["grad_norm"]);
  for (const auto &[name, sketch] : expected["gradients"].items()) {
    double norm = measureSketch(sketch), size = norm + wholeNorm / 100;
    auto measure = [&](const Json &other) {
      const Json &all = other["gradients"];
      return all.contains(name) ? measureSketch(all[name], &sketch) : norm;
    };
    gradients.push_back(
        makeTrialCheck(name, measure(actual),
                       least * size + shakeMargin * measure(shaken), size));
  }
  addWorstChecks(gradients, "gradient", checks);

  // Weights are f32 in any precision, and each update rounds them.
  for (const auto &[name, sketch] : expected["updates"].items()) {
    double size = measureSketch(sketch);
    updates.push_back(makeTrialCheck(
        name, measureSketch(actual["updates"].at(name), &sketch),
        1e-4 * size + 0x1p-22 * measureSketch(expected["weights"][name]),
        size));
  }
  addWorstChecks(updates, "update", checks);
  return checks;
}

TrialCheck readDifferences(const Json &trial) {
  const Json &result = trial.at("differences");
  return {result.contains("parameter")
              ? fmt::format("the -O0 gradient of {} against finite differences",
                            result["parameter"].get<std::string>())
              : "the -O0 gradients against finite differences",
          toTrialNumber(result.at("error")), result.at("limit")};
}

} // namespace ftc
