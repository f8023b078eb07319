//===- Passes.cpp - Splitting a step into passes, and packing each --------===//

#include "runtime/tasks/text/Passes.h"

#include "support/Error.h"
#include "support/Hash.h"

#include <algorithm>

namespace ftc {
namespace {

struct SizedExample {
  size_t index;
  Totals size;
};

struct OpenPass {
  Pass examples;
  Totals load;

  bool hasRoomFor(const Totals &size, const PassBounds &bounds) const {
    return load.tokens + size.tokens <= bounds.tokens &&
           load.rows + size.rows <= bounds.rows &&
           load.examples < bounds.examples;
  }

  void add(const SizedExample &example) {
    examples.push_back(example.index);
    load.tokens += example.size.tokens;
    load.rows += example.size.rows;
    ++load.examples;
  }
};

/// Which of the passes with room an example goes to. The emptiest balances
/// them; the fullest fits more when room is short.
enum class Placement { Emptiest, Fullest };

} // namespace

static SizedExample measureExample(const Dataset &data, size_t index,
                                   const PassBounds &bounds) {
  Totals size = data.totals({&index, 1});
  if (!OpenPass().hasRoomFor(size, bounds))
    refuse("{}: the example has {} tokens ({} trained), but one pass holds "
           "{} ({} trained); lower data.max_length, or recompile with a larger "
           "train.micro_tokens",
           data.placeOf(index), size.tokens, size.rows, bounds.tokens,
           bounds.rows);
  return {index, size};
}

void checkExamplesFit(const Dataset &data, const PassBounds &bounds) {
  for (size_t index = 0; index < data.size(); ++index)
    measureExample(data, index, bounds);
}

/// Exactly `count` passes, none empty, or else no passes.
static std::vector<Pass> placeExamples(std::span<const SizedExample> examples,
                                       const PassBounds &bounds, size_t count,
                                       Placement placement) {
  std::vector<OpenPass> open(count);
  for (const SizedExample &example : examples) {
    OpenPass *best = nullptr;
    for (OpenPass &pass : open)
      if (pass.hasRoomFor(example.size, bounds) &&
          (!best || (placement == Placement::Emptiest
                         ? pass.load.tokens < best->load.tokens
                         : pass.load.tokens > best->load.tokens)))
        best = &pass;
    if (!best)
      return {};
    best->add(example);
  }
  std::vector<Pass> passes;
  for (OpenPass &pass : open) {
    if (pass.examples.empty())
      return {};
    std::ranges::sort(pass.examples);
    passes.push_back(std::move(pass.examples));
  }
  return passes;
}

std::vector<Pass> splitIntoPasses(const Dataset &data,
                                  std::span<const size_t> examples,
                                  const PassBounds &bounds, size_t minPasses) {
  if (examples.empty())
    return {};
  std::vector<SizedExample> longestFirst;
  for (size_t index : examples)
    longestFirst.push_back(measureExample(data, index, bounds));
  std::ranges::stable_sort(longestFirst, std::greater(),
                           [](const auto &each) { return each.size.tokens; });

  Totals sum = data.totals(examples);
  auto needed = [&](size_t Totals::*count) {
    return sum.*count == 0 ? 0 : (sum.*count - 1) / bounds.*count + 1;
  };
  size_t fewest =
      std::max({std::min(minPasses, sum.examples), needed(&Totals::tokens),
                needed(&Totals::rows), needed(&Totals::examples)});
  // This ends, at the latest, with a pass for each example.
  for (size_t count = fewest;; ++count)
    for (Placement placement : {Placement::Emptiest, Placement::Fullest})
      if (auto passes = placeExamples(longestFirst, bounds, count, placement);
          !passes.empty())
        return passes;
}

std::vector<Pass> splitInOrder(const Dataset &data,
                               std::span<const size_t> examples,
                               const PassBounds &bounds) {
  std::vector<Pass> passes;
  OpenPass pass;
  for (size_t index : examples) {
    SizedExample example = measureExample(data, index, bounds);
    if (!pass.hasRoomFor(example.size, bounds))
      passes.push_back(std::exchange(pass, {}).examples);
    pass.add(example);
  }
  if (!pass.examples.empty())
    passes.push_back(pass.examples);
  return passes;
}

void PackedPass::addToken(const Example &example, size_t index, int32_t slot) {
  auto token = int32_t(ids.size()), start = token - int32_t(index);
  bool isRejected = example.fork && index >= example.fork;
  bool forks = isRejected && index == example.fork;
  // The rejected answer attends to a second copy of the prompt's keys.
  if (forks)
    for (size_t i = 0; i < example.shared; ++i)
      keys.push_back(start + int32_t(i));
  if (example.trained[index]) {
    rows.push_back(forks ? start + int32_t(example.shared) - 1 : token - 1);
    targets.push_back(example.ids[index]);
    examples.push_back(slot);
    weights.push_back(example.weight);
    rejected.push_back(isRejected);
  }
  ids.push_back(example.ids[index]);
  positions.push_back(
      int32_t(isRejected ? index - example.fork + example.shared : index));
  places.push_back(int32_t(keys.size()));
  keys.push_back(token);
}

void PackedPass::pack(const Dataset &data, std::span<const size_t> pass,
                      uint64_t seed, uint64_t step) {
  for (auto *array :
       {&ids, &positions, &seeds, &places, &keys, &rows, &targets, &examples})
    array->clear();
  weights.clear();
  rejected.clear();
  for (size_t slot = 0; slot < pass.size(); ++slot) {
    Example example = data[pass[slot]];
    for (size_t index = 0; index < example.tokens(); ++index) {
      addToken(example, index, int32_t(slot));
      seeds.push_back(int32_t(mix({seed, step, pass[slot], index})));
    }
  }
  counts = {ids.size(), rows.size(), pass.size()};
}

size_t countChosenRows(const Example &example) {
  return std::ranges::count(example.trained.first(example.fork), 1);
}

} // namespace ftc
