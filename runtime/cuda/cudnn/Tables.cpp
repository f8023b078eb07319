//===- Tables.cpp - Where a pass's sequences lie, as cuDNN reads it -------===//

#include "runtime/cuda/cudnn/Tables.h"

#include <algorithm>
#include <bit>
#include <cassert>
#include <cstring>
#include <vector>

using namespace ftc::cuda;
using namespace ftc::cuda::cudnn;

constexpr int64_t tileTokens = 128;
/// The tables travel with every pass, so they stop at a size that only a pass
/// of very short examples exceeds.
constexpr int64_t mostSequences = 4097;

/// One more than a power of two, as a round batch is followed by its padding.
static int64_t roundUpSequences(int64_t count) {
  return count <= 1 ? 1 : std::bit_ceil(uint64_t(count - 1)) + 1;
}

int64_t cudnn::roundUpToTiles(int64_t tokens) {
  return (tokens + tileTokens - 1) / tileTokens * tileTokens;
}

Tables::Tables(int64_t maxTokens) : maxTokens(maxTokens) {
  int64_t sequences = roundUpSequences(std::min(maxTokens, mostSequences));
  listBytes = roundUpToTiles(sequences + 1) * sizeof(int64_t);
}

size_t Tables::getBytes() const {
  return widths.empty() ? 0 : (1 + widths.size()) * listBytes;
}

size_t Tables::findOffsets(int64_t width) const {
  assert(widths.contains(width));
  return (1 + std::distance(widths.begin(), widths.find(width))) * listBytes;
}

Bucket Tables::roundUp(int64_t sequences, int64_t longest) const {
  longest = std::bit_ceil(uint64_t(longest));
  longest = std::clamp(longest, tileTokens, roundUpToTiles(maxTokens));
  // A pass that is far from full shares the plan of one that is full.
  sequences = std::max(sequences, maxTokens / longest);
  if (sequences > mostSequences)
    return {};
  return {int32_t(roundUpSequences(sequences)), int32_t(longest)};
}

Bucket Tables::fill(std::span<const int32_t> positions, int64_t paddedTokens,
                    std::span<int32_t> tables) const {
  if (positions.empty() || widths.empty())
    return {};
  assert(tables.size_bytes() >= getBytes() && paddedTokens <= maxTokens);

  std::vector<int32_t> lengths;
  for (int32_t position : positions) {
    if (position == 0 || lengths.empty())
      lengths.push_back(0);
    ++lengths.back();
  }
  int64_t longest = roundUp(1, std::ranges::max(lengths)).longest;
  for (int64_t left = paddedTokens - std::ssize(positions); left > 0;
       left -= longest)
    lengths.push_back(std::min(left, longest));

  Bucket bucket = roundUp(std::ssize(lengths), longest);
  // The spare sequences are empty, and lie at the end.
  lengths.resize(bucket.sequences);
  std::ranges::copy(lengths, tables.begin());

  std::vector<int64_t> offsets(lengths.size() + 1);
  for (int64_t width : widths) {
    for (size_t i = 0; i < lengths.size(); ++i)
      offsets[i + 1] = offsets[i] + lengths[i] * width;
    std::memcpy(&tables[findOffsets(width) / sizeof(int32_t)], offsets.data(),
                offsets.size() * sizeof(int64_t));
  }
  return bucket;
}
