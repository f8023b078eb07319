//===- Scorecard.cpp - The table that a self-test prints ------------------===//

#include "runtime/trainer/selftest/Scorecard.h"

#include "runtime/core/distributed/Ranks.h"
#include "support/Console.h"
#include "support/Units.h"

#include <cassert>
#include <cmath>

using namespace ftc;

double ftc::measureError(std::span<const float> actual,
                         std::span<const float> expected) {
  assert(actual.size() == expected.size() && "expected equal lengths");
  double distance = 0, norm = 0;
  for (size_t i = 0; i < actual.size(); ++i) {
    double difference = double(actual[i]) - expected[i];
    distance += difference * difference;
    norm += double(expected[i]) * expected[i];
  }
  return distance == 0 ? 0 : std::sqrt(distance / norm);
}

static void printRow(std::string_view result, std::string_view error,
                     std::string_view limit, std::string_view what) {
  printOutput(fmt::format("{:6}  {:7}  {:7}  {}", result, error, limit, what));
}

Scorecard::Scorecard() { printRow("result", "error", "limit", "check"); }

void Scorecard::add(std::string_view what, bool holds, const std::string &error,
                    const std::string &limit) {
  ++checks;
  if (!holds)
    failures.push_back({error, limit, std::string(what)});
  printRow(holds ? "ok" : "FAILED", error, limit, what);
}

void Scorecard::expectWithin(std::string_view what, double error,
                             double limit) {
  auto show = [](double x) { return x == 0 ? "0" : fmt::format("{:.1e}", x); };
  add(what, error <= limit, show(error), show(limit));
}

void Scorecard::expect(std::string_view what, bool holds) {
  add(what, holds, "", "");
}

void Scorecard::skip(std::string_view what) const {
  printRow("skip", "", "", what);
}

int Scorecard::finish() const {
  std::vector<Json> cards =
      Ranks::get().gather({{"checks", checks}, {"failures", failures}});
  size_t all = 0, failed = 0;
  for (size_t rank = 0; rank < cards.size(); ++rank) {
    all += size_t(cards[rank]["checks"]);
    failed += cards[rank]["failures"].size();
    if (rank > 0)
      for (auto [error, limit, what] :
           cards[rank]["failures"].get<decltype(failures)>())
        printRow("FAILED", error, limit,
                 fmt::format("on rank {}: {}", rank, what));
  }
  std::string total = formatCount(all, "check");
  printOutput(failed ? fmt::format("{} of {} failed", failed, total)
                     : fmt::format("all {} passed", total));
  return failed ? 1 : 0;
}
