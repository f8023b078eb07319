//===- Generator.cpp - Continues many prompts at once ---------------------===//
//
// A group of prompts shares the key-value cache, each with room for its longest
// answer. A micro-batch takes whatever tokens the model has not seen yet, so
// reading a prompt and writing an answer are the same work.
//
//===----------------------------------------------------------------------===//

#include "runtime/tasks/text/generation/Generator.h"

#include "runtime/core/distributed/Ranks.h"
#include "runtime/tasks/text/generation/Sampling.h"
#include "support/Error.h"
#include "support/Hash.h"
#include "support/ProgressBar.h"

#include <cmath>

using namespace ftc;

struct Generator::Sequence {
  /// Among the prompts.
  size_t index;
  TokenIds ids;
  /// Its part of the cache.
  int64_t firstPlace, room;
  size_t seen = 0;
  bool hasEnded = false;

  bool isDone() const { return hasEnded || std::ssize(ids) == room; }
};

Generator::Generator(const Settings &settings, const Json &recipe,
                     const Tokenization &tokenization)
    : tokenizer(tokenization.tokenizer),
      stopIds(tokenization.encoder->getStopIds()),
      mostNewTokens(settings.getInteger("eval.max_new_tokens")),
      mostPositions(recipe.at("limits").value("positions", INT64_MAX)),
      temperature(settings.getNumber("eval.temperature")),
      topP(settings.getNumber("eval.top_p")),
      seed(settings.getInteger("train.seed")) {
  if (std::string obstacle = recipe.at("generation_obstacle");
      !obstacle.empty())
    refuse("this model can't generate text:\n{}", obstacle);
  if (temperature == 0 && topP < 1)
    settings.reject("eval.top_p",
                    "top_p needs a temperature above 0, which is greedy");
}

void Generator::checkPrompt(size_t tokens, const Plan &plan,
                            std::string_view place) const {
  if (tokens == 0)
    refuse("{}: the prompt has no token to continue from", place);
  if (int64_t(tokens) >= mostPositions)
    refuse("{}: the prompt has {} tokens, and the model only {} positions; "
           "shorten it",
           place, tokens, mostPositions);
  if (countRoom(tokens) > plan.getBound("keys"))
    refuse(
        "{}: the prompt and its answer may take {} tokens, and the key-value "
        "cache holds {}; lower eval.max_new_tokens, or recompile with a "
        "larger train.micro_tokens",
        place, countRoom(tokens), plan.getBound("keys"));
}

std::string Generator::decode(std::span<const TokenId> ids) const {
  return tokenizer.decode(
      {ids.begin(), std::ranges::find_first_of(ids, stopIds)});
}

void Generator::extend(Device &device, std::span<Sequence *const> ready) const {
  std::vector<double> likeliest(ready.size());
  device.download(*device.plan.find("output/likeliest"), 0, ready.size(),
                  DType::F64, likeliest.data());
  const Variable &output = *device.plan.find("output/next_logits");
  size_t vocabulary = temperature > 0 ? output.shape.back() : 0;
  std::vector<float> logits(ready.size() * vocabulary);
  if (!logits.empty())
    device.download(output, 0, logits.size(), DType::F32, logits.data());

  for (size_t i = 0; i < ready.size(); ++i) {
    if (!std::isfinite(likeliest[i]))
      fail("can't generate, since the model's logits are not finite");
    Sequence &sequence = *ready[i];
    double chance =
        double(mix({seed, sequence.index, sequence.seen}) >> 11) * 0x1p-53;
    TokenId next =
        logits.empty()
            ? TokenId(likeliest[i])
            : sampleToken(std::span(logits).subspan(i * vocabulary, vocabulary),
                          temperature, topP, chance);
    sequence.ids.push_back(next);
    sequence.hasEnded = std::ranges::count(stopIds, next) > 0;
  }
}

void Generator::advance(Device &device, std::span<Sequence> group) const {
  std::vector<int32_t> ids, positions, places, lasts;
  std::vector<Sequence *> ready;
  for (Sequence &sequence : group) {
    if (sequence.isDone())
      continue;
    for (; sequence.seen < sequence.ids.size() &&
           std::ssize(ids) < device.plan.getBound("tokens");
         ++sequence.seen) {
      ids.push_back(sequence.ids[sequence.seen]);
      positions.push_back(int32_t(sequence.seen));
      places.push_back(int32_t(sequence.firstPlace + sequence.seen));
    }
    if (sequence.seen == sequence.ids.size()) {
      lasts.push_back(int32_t(ids.size() - 1));
      ready.push_back(&sequence);
    }
  }
  device.setInput("batch/ids", ids);
  device.setInput("batch/positions", positions);
  device.setInput("batch/places", places);
  device.setInput("batch/lasts", lasts);
  device.run("generate",
             device.plan.makeCounts(
                 {{"tokens", ids.size()},
                  {"rows", lasts.size()},
                  {"keys", group.back().firstPlace + group.back().room}}));
  if (!ready.empty())
    extend(device, ready);
}

std::vector<Generator::Sequence>
Generator::takeGroup(const Plan &plan, std::span<const TokenIds> prompts,
                     size_t &next) const {
  int64_t mostPrompts =
      std::min(plan.find("batch/lasts")->shape[0], plan.getBound("rows"));
  std::vector<Sequence> group;
  for (int64_t place = 0;
       std::ssize(group) < mostPrompts && next < prompts.size();
       next += plan.ranks) {
    int64_t room = countRoom(prompts[next].size());
    if (place + room > plan.getBound("keys"))
      break;
    group.push_back({next, prompts[next], place, room});
    place += room;
  }
  return group;
}

std::optional<std::vector<Completion>>
Generator::complete(Device &device, std::span<const TokenIds> prompts,
                    const std::function<bool()> &shouldStop) const {
  const Ranks &ranks = Ranks::get();
  ProgressBar bar("generating", 0,
                  int64_t(ranks.roundUp(prompts.size()) / ranks.count));
  Json answers = Json::array();
  for (size_t next = ranks.index; ranks.any(next < prompts.size());) {
    std::vector<Sequence> group = takeGroup(device.plan, prompts, next);
    auto isBusy = [&] {
      return !std::ranges::all_of(group, &Sequence::isDone);
    };
    device.zeroAll(Role::Scratch);
    while (ranks.any(isBusy())) {
      if (shouldStop())
        return std::nullopt;
      isBusy() ? advance(device, group) : device.run("generate.idle");
      bar.update(std::ssize(answers) +
                     std::ranges::count_if(group, &Sequence::isDone),
                 "");
    }
    for (const Sequence &sequence : group) {
      auto answer =
          std::span(sequence.ids).subspan(prompts[sequence.index].size());
      answers.push_back({sequence.index, TokenIds(answer.begin(), answer.end()),
                         sequence.hasEnded});
    }
  }

  std::vector<Completion> completions(prompts.size());
  for (const Json &ofRank : ranks.gather(answers))
    for (const Json &answer : ofRank) {
      TokenIds ids = answer[1];
      completions[answer[0]] = {ids, decode(ids), answer[2]};
    }
  return completions;
}
