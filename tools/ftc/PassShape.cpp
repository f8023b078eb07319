//===- PassShape.cpp - How much of a step one pass takes on ---------------===//

#include "tools/ftc/PassShape.h"

#include "runtime/cpu/Machine.h"

namespace ftc {

MemoryLimit getMemoryLimit(const Settings &settings) {
  auto machine = int64_t(getMemoryBytes());
  if (!settings.hasValue("train.memory"))
    return {machine, false};
  auto [amount, isFraction] = settings.getMemory("train.memory");
  return {int64_t(isFraction ? amount * double(machine) : amount), true};
}

static std::vector<int64_t> listTokenBounds(const Settings &settings,
                                            const Json &document) {
  // Products are near their best speed here, so more would only cost memory.
  constexpr int64_t enoughTokens = 1024;
  if (std::optional<int64_t> tokens =
          settings.findInteger("train.micro_tokens"))
    return {*tokens};
  int64_t longest =
      settings.findInteger("data.max_length")
          .value_or(std::min(enoughTokens, document["limits"].value(
                                               "positions", enoughTokens)));
  int64_t most = std::max(longest, enoughTokens);
  if (std::optional<int64_t> passes = settings.findInteger("train.accumulate"))
    most = longest *
           llvm::divideCeilSigned(settings.getInteger("train.batch"), *passes);

  std::vector<int64_t> bounds;
  for (int64_t tokens = most; tokens > longest; tokens /= 2)
    bounds.push_back(tokens);
  bounds.push_back(longest);
  return bounds;
}

std::vector<PipelineOptions> listPassShapes(const Settings &settings,
                                            const Json &document,
                                            const PipelineOptions &base) {
  std::optional<std::string> recompute = settings.findString("train.recompute");
  std::vector<PipelineOptions> shapes;
  for (std::string choice : {"none", "all"}) {
    if (recompute.value_or(choice) != choice)
      continue;
    for (int64_t tokens : listTokenBounds(settings, document)) {
      PipelineOptions &shape = shapes.emplace_back(base);
      shape.tokens = tokens;
      shape.recomputeAll = choice == "all";
      shape.lossChunk = settings.findInteger("train.loss_chunk").value_or(0);
    }
  }
  return shapes;
}

} // namespace ftc
