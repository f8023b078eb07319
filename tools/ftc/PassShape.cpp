//===- PassShape.cpp - How much of a step one pass takes on ---------------===//

#include "tools/ftc/PassShape.h"
#include "support/settings/Kinds.h"

namespace ftc {

MemoryLimit getMemoryLimit(const Settings &settings,
                           std::optional<int64_t> deviceBytes) {
  if (!settings.hasValue("train.memory"))
    return {deviceBytes.value_or(INT64_MAX), false};
  auto [amount, isFraction] = settings.getMemory("train.memory");
  if (!isFraction)
    return {int64_t(amount), true};
  if (!deviceBytes)
    settings.reject("train.memory",
                    "train.memory is a share of the GPU's, and there is no GPU "
                    "here; give an amount, such as 24 GiB");
  return {int64_t(amount * double(*deviceBytes)), true};
}

static std::vector<int64_t> listTokenBounds(const Settings &settings,
                                            const Json &document,
                                            int64_t enoughTokens) {
  // With no max_length, the longest example is known only to the trainer.
  constexpr int64_t usualLongest = 1024;
  if (std::optional<int64_t> tokens =
          settings.findInteger("train.micro_tokens"))
    return {*tokens};
  int64_t longest =
      settings.findInteger("data.max_length")
          .value_or(std::min(usualLongest, document["limits"].value(
                                               "positions", usualLongest)));
  // The limit holds for the prompt with each answer.
  if (hasPairs(settings))
    longest *= 2;
  // A trainer can be given a larger batch, so a little room is never wasted.
  int64_t batchTokens = longest * settings.getInteger("train.batch");
  int64_t most =
      std::max({longest, usualLongest, std::min(batchTokens, enoughTokens)});
  if (std::optional<int64_t> passes = settings.findInteger("train.accumulate"))
    most = longest *
           llvm::divideCeilSigned(settings.getInteger("train.batch"), *passes);

  std::vector<int64_t> bounds;
  for (int64_t tokens = most; tokens > longest; tokens /= 2)
    bounds.push_back(tokens);
  bounds.push_back(longest);
  return bounds;
}

static std::vector<int64_t> listImageBounds(const Settings &settings,
                                            const Json &images) {
  std::optional<int64_t> passes = settings.findInteger("train.accumulate");
  std::vector<int64_t> bounds{llvm::divideCeilSigned(
      settings.getInteger("train.batch"), passes.value_or(1))};
  while (!images.at("couples_examples") && bounds.back() > 1)
    bounds.push_back((bounds.back() + 1) / 2);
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
    for (int64_t tokens :
         document.contains("images")
             ? listImageBounds(settings, document["images"])
             : listTokenBounds(settings, document, base.tokens)) {
      PipelineOptions &shape = shapes.emplace_back(base);
      shape.tokens = tokens;
      shape.recomputeAll = choice == "all";
      shape.lossChunk = settings.findInteger("train.loss_chunk").value_or(0);
    }
  }
  return shapes;
}

} // namespace ftc
