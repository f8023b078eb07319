//===- Culprit.cpp - The op of a kernel that spoils an element ------------===//
//
// A fused kernel stores few of its values, so the device can't say which op
// went wrong. This interprets the ops behind a single element instead.
//
//===----------------------------------------------------------------------===//

#include "runtime/trainer/inspect/Culprit.h"

#include "runtime/trainer/selftest/Noise.h"
#include "support/Hash.h"

#include <cmath>
#include <format>

using namespace ftc;

std::string ftc::formatValue(double value) {
  return std::isnan(value) ? "nan" : std::format("{:.5g}", value);
}

static double hashOnHost(double seed, double x) {
  return int32_t(mixBits(int32_t(seed), int32_t(x)));
}

/// By the op's name or a comparison's predicate. Null for one that only moves
/// its operand.
static auto findArithmetic(std::string_view name) {
  using Function = double (*)(double, double);
#define FTC_ARITHMETIC(name, result)                                           \
  {                                                                            \
    name, [](double x, double y) -> double { return result; }                  \
  }
  static const std::map<std::string_view, Function> functions = {
      FTC_ARITHMETIC("neg", -x),
      FTC_ARITHMETIC("abs", std::abs(x)),
      FTC_ARITHMETIC("floor", std::floor(x)),
      FTC_ARITHMETIC("exp", std::exp(x)),
      FTC_ARITHMETIC("log", std::log(x)),
      FTC_ARITHMETIC("log1p", std::log1p(x)),
      FTC_ARITHMETIC("sqrt", std::sqrt(x)),
      FTC_ARITHMETIC("rsqrt", 1 / std::sqrt(x)),
      FTC_ARITHMETIC("sin", std::sin(x)),
      FTC_ARITHMETIC("cos", std::cos(x)),
      FTC_ARITHMETIC("tanh", std::tanh(x)),
      FTC_ARITHMETIC("erf", std::erf(x)),
      FTC_ARITHMETIC("sigmoid", 1 / (1 + std::exp(-x))),
      FTC_ARITHMETIC("add", x + y),
      FTC_ARITHMETIC("sub", x - y),
      FTC_ARITHMETIC("mul", (x * y)),
      FTC_ARITHMETIC("div", x / y),
      FTC_ARITHMETIC("pow", std::pow(x, y)),
      FTC_ARITHMETIC("maximum", std::isnan(y) ? y : std::max(x, y)),
      FTC_ARITHMETIC("minimum", std::isnan(y) ? y : std::min(x, y)),
      FTC_ARITHMETIC("and", x != 0 && y != 0),
      FTC_ARITHMETIC("or", x != 0 || y != 0),
      FTC_ARITHMETIC("hash", hashOnHost(x, y)),
      FTC_ARITHMETIC("uniform", (uint32_t(int32_t(x)) >> 8) * 0x1p-24),
      FTC_ARITHMETIC("eq", x == y),
      FTC_ARITHMETIC("ne", x != y),
      FTC_ARITHMETIC("lt", x < y),
      FTC_ARITHMETIC("le", x <= y),
      FTC_ARITHMETIC("gt", x > y),
      FTC_ARITHMETIC("ge", x >= y)};
#undef FTC_ARITHMETIC
  auto found = functions.find(name);
  return found == functions.end() ? Function() : found->second;
}

static double roundToStored(double value, const std::string &dtype) {
  if (dtype == "f64")
    return value;
  if (dtype == "i1")
    return value != 0;
  if (dtype == "i32")
    return std::abs(value) < 0x1p62 ? int32_t(int64_t(value)) : 0;
  return dtype == "f32" ? float(value)
                        : roundTo(parseDType(dtype).value(), float(value));
}

namespace {
class ElementTracer {
public:
  struct Element {
    size_t value;
    std::vector<int64_t> at;
  };
  struct OutOfTime {};

  ElementTracer(const Device &device, const KernelBody &body,
                const KernelLaunch &launch, const Counts &counts)
      : device(device), values(body.values), counts(counts),
        recent(values.size()) {
    for (const KernelValue &value : values)
      tensors.push_back(
          layValue(value, launch,
                   value.op == "input" ? launch.buffers[tensors.size()] : 0));
  }

  double evaluate(const Element &element);
  /// `element` is not finite.
  Culprit descend(const Element &element, std::optional<MicroBatchEntry> entry);

private:
  /// The operands' elements that meet in one operation.
  using Term = std::vector<Element>;

  int64_t flatten(const Element &element) const;
  double readInput(const Element &element);
  Term matchByName(const KernelValue &value, const KernelValue &frame,
                   std::span<const int64_t> at) const;
  Term followAxis(const Element &element);
  Term getTerm(const Element &element);
  /// Stops when `visit` returns false.
  void forEachTerm(const Element &element,
                   const std::function<bool(const Term &, double)> &visit);
  double compute(const Element &element);

  const Device &device;
  const std::vector<KernelValue> &values;
  const Counts counts;
  std::vector<ArenaTensor> tensors;
  /// Each value's last element, since most ops meet one at a time.
  std::vector<std::optional<std::pair<int64_t, double>>> recent;
  std::map<std::pair<size_t, int64_t>, double> reductions;
  std::map<std::pair<size_t, int64_t>, std::vector<double>> pages;
  /// Some seconds' worth.
  int64_t evaluationsLeft = 30'000'000;
};
} // namespace

int64_t ElementTracer::flatten(const Element &element) const {
  int64_t index = 0;
  for (size_t i = 0; i < element.at.size(); ++i)
    index = index * values[element.value].axes[i].size + element.at[i];
  return index;
}

double ElementTracer::readInput(const Element &element) {
  constexpr int64_t pageSize = 1024, mostPages = 1 << 14;
  const ArenaTensor &tensor = tensors[element.value];
  int64_t index = flatten(element), first = index / pageSize * pageSize;
  if (pages.size() > mostPages)
    pages.clear();
  std::vector<double> &page = pages[{element.value, first}];
  if (page.empty())
    page = tensor.read(device, first,
                       std::min(pageSize, tensor.countElements() - first));
  return page[index - first];
}

/// The elements of the operands of `value` at a point of the axes of `frame`.
ElementTracer::Term
ElementTracer::matchByName(const KernelValue &value, const KernelValue &frame,
                           std::span<const int64_t> at) const {
  Term term;
  for (size_t operand : value.operands) {
    Element &element = term.emplace_back(Element{operand});
    for (const KernelValue::Axis &axis : values[operand].axes)
      element.at.push_back(at[frame.findAxis(axis.name).value()]);
  }
  return term;
}

/// For an op that moves elements along one axis. Empty among a pad's zeros.
ElementTracer::Term ElementTracer::followAxis(const Element &element) {
  const KernelValue &value = values[element.value];
  const Json &attributes = value.attributes;
  Element source{value.operands[0], element.at};
  size_t axis = values[source.value]
                    .findAxis(attributes.at("axis").get<std::string>())
                    .value();
  int64_t &index = source.at[axis],
          start = attributes.value("start", int64_t());
  int64_t last = tensors[source.value].axes[axis].resolve(counts) - 1;
  if (value.op == "pad" && (index < start || index - start > last))
    return {};
  if (value.op == "take")
    index = int64_t(evaluate({value.operands[1], {index}}));
  else if (value.op == "flip")
    index = last - index;
  else if (value.op == "pad")
    index -= start;
  else
    index = (index * attributes.value("step", int64_t(1)) + start) /
            attributes.value("divisor", int64_t(1));
  index = std::max<int64_t>(std::min(index, last), 0);
  return {source};
}

ElementTracer::Term ElementTracer::getTerm(const Element &element) {
  const KernelValue &value = values[element.value];
  if (value.op == "reshape")
    return {{value.operands[0],
             tensors[value.operands[0]].getCoordinates(flatten(element))}};
  if (value.attributes.contains("axis"))
    return followAxis(element);
  Term term = matchByName(value, value, element.at);
  if (value.op == "select")
    return {term[evaluate(term[0]) != 0 ? 1 : 2]};
  return term;
}

// A part of a partial sum stands for all of them, as a device chooses its rows.
void ElementTracer::forEachTerm(
    const Element &element,
    const std::function<bool(const Term &, double)> &visit) {
  const KernelValue &value = values[element.value];
  size_t first = value.operands[0];
  KernelValue frame{.axes = value.axes};
  std::vector<int64_t> at = element.at, lengths;
  for (size_t i = 0; i < values[first].axes.size(); ++i)
    if (!value.findAxis(values[first].axes[i].name)) {
      frame.axes.push_back(values[first].axes[i]);
      lengths.push_back(tensors[first].axes[i].resolve(counts));
    }
  at.resize(frame.axes.size());
  std::span<int64_t> reduced = std::span(at).last(lengths.size());
  for (bool hasMore = std::ranges::count(lengths, 0) == 0; hasMore;) {
    Term term = matchByName(value, frame, at);
    double product = 1;
    for (const Element &factor : term)
      product *= evaluate(factor);
    if (!visit(term, product))
      return;
    hasMore = false;
    for (size_t i = reduced.size(); !hasMore && i-- > 0;) {
      reduced[i] = (reduced[i] + 1) % lengths[i];
      hasMore = reduced[i] != 0;
    }
  }
}

double ElementTracer::compute(const Element &element) {
  const KernelValue &value = values[element.value];
  if (value.op == "input")
    return readInput(element);
  if (value.op == "constant")
    return std::strtod(
        value.attributes.at("value").get_ref<const std::string &>().c_str(),
        nullptr);
  if (value.op == "iota")
    return double(tensors[element.value].axes[0].start + element.at[0]);
  if (value.isReduction()) {
    bool isMax = value.op == "max";
    auto [known, isNew] = reductions.try_emplace(
        {element.value, flatten(element)}, isMax ? -INFINITY : 0);
    double &total = known->second;
    if (isNew)
      forEachTerm(element, [&](const Term &, double x) {
        total = isMax ? std::max(x, total) : total + x;
        return isMax ? !std::isnan(total) : std::isfinite(total);
      });
    return total;
  }
  Term term = getTerm(element);
  double x = term.empty() ? 0 : evaluate(term[0]);
  auto arithmetic =
      findArithmetic(value.attributes.value("predicate", value.op));
  return arithmetic ? arithmetic(x, evaluate(term.back())) : x;
}

double ElementTracer::evaluate(const Element &element) {
  if (--evaluationsLeft < 0)
    throw OutOfTime();
  int64_t index = flatten(element);
  auto &last = recent[element.value];
  if (!last || last->first != index)
    last = {index,
            roundToStored(compute(element), values[element.value].dtype)};
  return last->second;
}

Culprit ElementTracer::descend(const Element &element,
                               std::optional<MicroBatchEntry> entry) {
  const KernelValue &value = values[element.value];
  auto noteEntry = [&](const Element &at) {
    if (std::optional<MicroBatchEntry> own = tensors[at.value].findEntry(at.at))
      entry = own;
  };
  noteEntry(element);

  // Of a reduction: the first term that is not finite, or else the largest.
  Term term;
  double largest = 0;
  if (value.isReduction())
    forEachTerm(element, [&](const Term &candidate, double x) {
      if (std::abs(x) < std::abs(largest))
        return true;
      term = candidate;
      largest = x;
      return std::isfinite(x);
    });
  else if (!value.operands.empty())
    term = getTerm(element);

  std::string operands;
  for (const Element &operand : term) {
    double x = evaluate(operand);
    if (!std::isfinite(x))
      return descend(operand, entry);
    operands += (operands.empty() ? "" : ", ") + formatValue(x);
  }
  std::string result = formatValue(evaluate(element));
  if (!value.isReduction())
    return {element.value,
            term.empty()
                ? result
                : std::format("{}({}) = {}", value.op, operands, result),
            entry};
  std::ranges::for_each(term, noteEntry);
  return {
      element.value,
      std::format("terms as large as {} give {}", formatValue(largest), result),
      entry};
}

std::optional<Culprit> ftc::findCulprit(const Device &device,
                                        const KernelBody &body,
                                        const KernelLaunch &launch,
                                        const Counts &counts, size_t output,
                                        int64_t element) {
  size_t result = body.results[output];
  const KernelValue &value = body.values[result];
  if (value.op.starts_with("attention") || value.op == "scatter_add")
    return std::nullopt;
  ElementTracer tracer(device, body, launch, counts);
  ElementTracer::Element start{result,
                               layValue(value, launch).getCoordinates(element)};
  try {
    if (std::isfinite(tracer.evaluate(start)))
      return std::nullopt;
    return tracer.descend(start, std::nullopt);
  } catch (const ElementTracer::OutOfTime &) {
    return std::nullopt;
  }
}
