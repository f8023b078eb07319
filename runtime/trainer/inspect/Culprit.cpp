//===- Culprit.cpp - The op of a kernel that spoils an element ------------===//
//
// A fused kernel stores few of its values, so the device can't say which op
// went wrong. This interprets the ops behind a single element instead.
//
//===----------------------------------------------------------------------===//

#include "runtime/trainer/inspect/Culprit.h"

#include "runtime/trainer/selftest/Noise.h"

#include <cmath>
#include <fmt/format.h>

using namespace ftc;

std::string ftc::formatValue(double value) {
  return std::isnan(value) ? "nan" : fmt::format("{:.5g}", value);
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

  struct Operands;

  int64_t flatten(const Element &element) const;
  double readInput(const Element &element);
  Element matchByName(size_t value, const KernelValue &frame,
                      std::span<const int64_t> at) const;
  /// `term` gets the elements that the formula has read.
  double applyFormula(const Element &element, Term &term);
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

/// The element of `value` at a point of the axes of `frame`.
ElementTracer::Element
ElementTracer::matchByName(size_t value, const KernelValue &frame,
                           std::span<const int64_t> at) const {
  Element element{value};
  for (const KernelValue::Axis &axis : values[value].axes)
    element.at.push_back(at[frame.findAxis(axis.name).value()]);
  return element;
}

struct ElementTracer::Operands : Formula::Inputs {
  Operands(ElementTracer &tracer, const Element &element, Term &term)
      : tracer(tracer), value(tracer.values[element.value]), point(element.at),
        term(term) {}

  int64_t getCoordinate(size_t axis) override { return point[axis]; }
  int64_t getLength(size_t operand, size_t axis) override {
    return tracer.tensors[value.operands[operand]].axes[axis].resolve(
        tracer.counts);
  }
  double read(size_t operand, std::span<const int64_t> at) override {
    size_t source = value.operands[operand];
    term.push_back(at.empty() ? tracer.matchByName(source, value, point)
                              : Element{source, {at.begin(), at.end()}});
    return tracer.evaluate(term.back());
  }

  ElementTracer &tracer;
  const KernelValue &value;
  std::span<const int64_t> point;
  Term &term;
};

double ElementTracer::applyFormula(const Element &element, Term &term) {
  Operands operands(*this, element, term);
  return values[element.value].formula.evaluate(operands);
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
    Term term;
    double product = 1;
    for (size_t factor : value.operands)
      product *= evaluate(term.emplace_back(matchByName(factor, frame, at)));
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
  if (value.isReduction()) {
    bool isMax = value.isMaximum;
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
  Term term;
  return applyFormula(element, term);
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
    applyFormula(element, term);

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
                : fmt::format("{}({}) = {}", value.op, operands, result),
            entry};
  std::ranges::for_each(term, noteEntry);
  return {
      element.value,
      fmt::format("terms as large as {} give {}", formatValue(largest), result),
      entry};
}

std::optional<Culprit> ftc::findCulprit(const Device &device,
                                        const KernelBody &body,
                                        const KernelLaunch &launch,
                                        const Counts &counts, size_t output,
                                        int64_t element) {
  size_t result = body.results[output];
  const KernelValue &value = body.values[result];
  if (value.formula.empty() && !value.isReduction())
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
