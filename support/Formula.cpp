//===- Formula.cpp - One element of an op, worked out on the host ---------===//

#include "support/Formula.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <optional>

using namespace ftc;

template <typename T>
using Functions = std::map<std::string_view, T (*)(T, T)>;

#define FTC_STEP(name, result)                                                 \
  {#name, [](auto x, auto y) -> decltype(x) { return result; }}

static const Functions<double> floatSteps = {
    FTC_STEP(addf, x + y),
    FTC_STEP(subf, x - y),
    FTC_STEP(mulf, (x * y)),
    FTC_STEP(divf, x / y),
    FTC_STEP(powf, std::pow(x, y)),
    FTC_STEP(maximumf, std::isnan(y) ? y : std::max(x, y)),
    FTC_STEP(minimumf, std::isnan(y) ? y : std::min(x, y)),
    FTC_STEP(absf, std::abs(x)),
    FTC_STEP(floor, std::floor(x)),
    FTC_STEP(exp, std::exp(x)),
    FTC_STEP(log, std::log(x)),
    FTC_STEP(log1p, std::log1p(x)),
    FTC_STEP(sqrt, std::sqrt(x)),
    FTC_STEP(sin, std::sin(x)),
    FTC_STEP(cos, std::cos(x)),
    FTC_STEP(tanh, std::tanh(x)),
    FTC_STEP(erf, std::erf(x)),
    FTC_STEP(oeq, x == y),
    FTC_STEP(olt, x < y),
    FTC_STEP(ole, x <= y)};

static const Functions<int64_t> integerSteps = {
    FTC_STEP(addi, x + y),
    FTC_STEP(subi, x - y),
    FTC_STEP(muli, (x * y)),
    FTC_STEP(divui, x / y),
    FTC_STEP(remui, x % y),
    FTC_STEP(maxsi, std::max(x, y)),
    FTC_STEP(minsi, std::min(x, y)),
    FTC_STEP(andi, (x & y)),
    FTC_STEP(ori, x | y),
    FTC_STEP(xori, x ^ y),
    FTC_STEP(shrui, uint32_t(x) >> y),
    FTC_STEP(eq, x == y),
    FTC_STEP(slt, x < y),
    FTC_STEP(sle, x <= y)};

#undef FTC_STEP

bool Formula::Step::isKnown() const {
  return floatSteps.contains(op) || integerSteps.contains(op) ||
         op == "constant" || op == "coordinate" || op == "read" ||
         op == "length" || op == "select" || op == "convert";
}

static double compute(const Formula::Step &step, Formula::Inputs &inputs,
                      const std::function<double(size_t)> &get) {
  if (step.op == "constant")
    return step.number;
  if (step.op == "coordinate")
    return double(inputs.getCoordinate(size_t(step.number)));
  if (step.op == "read") {
    std::vector<int64_t> at;
    for (size_t coordinate : step.operands)
      at.push_back(int64_t(get(coordinate)));
    return inputs.read(size_t(step.number), at);
  }
  double x = get(step.operands.front());
  if (step.op == "length")
    return double(inputs.getLength(size_t(step.number), size_t(x)));
  if (step.op == "select")
    return get(step.operands[x != 0 ? 1 : 2]);
  if (step.op == "convert" && step.dtype[0] != 'i')
    return x;
  if (step.op == "convert")
    return std::abs(x) < 0x1p31 ? std::trunc(x) : 0;
  double y = get(step.operands.back());
  if (auto found = floatSteps.find(step.op); found != floatSteps.end())
    return found->second(x, y);
  int64_t result = integerSteps.at(step.op)(int64_t(x), int64_t(y));
  return double(step.dtype == "i32" ? int32_t(result) : result);
}

double Formula::evaluate(Inputs &inputs) const {
  std::vector<std::optional<double>> known(steps.size());
  std::function<double(size_t)> get = [&](size_t step) {
    if (!known[step])
      known[step] = compute(steps[step], inputs, get);
    return *known[step];
  };
  return get(steps.size() - 1);
}

int64_t Formula::countFlops() const {
  return std::ranges::count_if(steps, [](const Step &step) {
    return step.dtype[0] != 'i' && floatSteps.contains(step.op);
  });
}
