//===- BatchSampler.cpp - The steps and epochs of a run -------------------===//

#include "runtime/trainer/loop/BatchSampler.h"

#include "runtime/trainer/session/Order.h"

using namespace ftc;

BatchSampler::BatchSampler(const Settings &settings, size_t examples)
    : examples(int64_t(examples)),
      batch(std::min(settings.getInteger("train.batch"), this->examples)),
      seed(settings.getInteger("train.seed")),
      shuffle(settings.getBool("data.shuffle")),
      mostEpochs(settings.findInteger("train.epochs")),
      mostSteps(settings.findInteger("train.steps")) {
  if (!mostEpochs && !mostSteps)
    mostEpochs = 1;
}

std::pair<int64_t, int64_t>
BatchSampler::locate(const Progress &progress) const {
  if (progress.position >= examples)
    return {progress.epoch + 1, 0};
  return {progress.epoch, progress.position};
}

std::vector<size_t>
BatchSampler::getNextExamples(const Progress &progress) const {
  DataOrder order{size_t(examples), seed, shuffle};
  auto [epoch, first] = locate(progress);
  std::vector<size_t> indices;
  for (int64_t i = first; i < std::min(first + batch, examples); ++i)
    indices.push_back(order.exampleAt(epoch, i));
  return indices;
}

bool BatchSampler::advance(Progress &progress) const {
  auto [epoch, first] = locate(progress);
  bool endsEpoch = first + batch >= examples;
  ++progress.step;
  progress.epoch = epoch + endsEpoch;
  progress.position = endsEpoch ? 0 : first + batch;
  return endsEpoch;
}

int64_t BatchSampler::countStepsLeftInEpoch(const Progress &progress) const {
  return (examples - locate(progress).second + batch - 1) / batch;
}

int64_t BatchSampler::countSteps(const Progress &progress) const {
  int64_t total = mostSteps.value_or(INT64_MAX);
  if (mostEpochs) {
    // Wide, since a huge number of epochs is a way to say "no limit".
    __int128 laterEpochs = *mostEpochs - locate(progress).first - 1;
    total = std::min<__int128>(total, progress.step +
                                          countStepsLeftInEpoch(progress) +
                                          laterEpochs * getStepsPerEpoch());
  }
  return std::max(total, progress.step);
}

int64_t BatchSampler::countEpochs(const Progress &progress) const {
  int64_t later =
      countSteps(progress) - progress.step - countStepsLeftInEpoch(progress);
  int64_t laterEpochs = later > 0 ? (later - 1) / getStepsPerEpoch() + 1 : 0;
  return locate(progress).first + 1 + laterEpochs;
}
