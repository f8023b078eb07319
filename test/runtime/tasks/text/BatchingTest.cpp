//===- BatchingTest.cpp - Order, micro-batches and packing ----------------===//

#include "runtime/tasks/text/MicroBatches.h"
#include "runtime/trainer/session/Order.h"
#include "support/Hash.h"
#include "test/support/Scratch.h"

#include <numeric>

using namespace ftc;
using Indices = std::vector<size_t>;

static Indices firstIndices(size_t count) {
  Indices indices(count);
  std::iota(indices.begin(), indices.end(), 0);
  return indices;
}

/// Example `i` has the ids `100 i`, `100 i + 1`, ..., and trains all but two.
static Dataset datasetOfLengths(const Indices &lengths) {
  Dataset data;
  for (size_t length : lengths) {
    std::vector<TokenId> ids(length);
    std::iota(ids.begin(), ids.end(), 100 * data.size());
    std::vector<uint8_t> trained(length, 1);
    trained[0] = trained[1] = 0;
    data.add({ids, trained, 0.5 + data.size(), data.size() + 1});
  }
  return data;
}

static Indices listEpoch(const DataOrder &order, uint64_t epoch) {
  Indices indices(order.examples);
  for (size_t position = 0; position < indices.size(); ++position)
    indices[position] = order.exampleAt(epoch, position);
  return indices;
}

TEST(DataOrder, UnshuffledEpochsFollowTheFile) {
  EXPECT_EQ(listEpoch({.examples = 5, .shuffle = false}, 1), firstIndices(5));
}

TEST(DataOrder, AnEpochTakesEachExampleOnce) {
  for (size_t count : {1, 2, 3, 255, 256, 257, 5000}) {
    Indices epoch = listEpoch({count, 7}, 2);
    std::ranges::sort(epoch);
    EXPECT_EQ(epoch, firstIndices(count));
  }
}

TEST(DataOrder, DependsOnSeedAndEpochAlone) {
  Indices first = listEpoch({8, 0}, 0);
  // Saved runs resume into this order, so it must not change.
  EXPECT_EQ(first, (Indices{3, 7, 1, 2, 0, 4, 6, 5}));
  EXPECT_NE(first, listEpoch({8, 0}, 1));
  EXPECT_NE(first, listEpoch({8, 1}, 0));
}

TEST(DataOrder, EveryOrderIsAboutEquallyLikely) {
  std::map<Indices, int> seen;
  for (uint64_t epoch = 0; epoch < 1200; ++epoch)
    ++seen[listEpoch({3, 0}, epoch)];
  ASSERT_EQ(seen.size(), 6u);
  for (const auto &[order, count] : seen)
    EXPECT_NEAR(count, 200, 50);
}

TEST(MicroBatches, HoldEveryExampleWithinTheBounds) {
  for (uint64_t trial = 0; trial < 200; ++trial) {
    Indices lengths(1 + trial % 23), placed;
    for (size_t i = 0; i < lengths.size(); ++i)
      lengths[i] = 3 + mix({trial, i}) % 38;
    Dataset data = datasetOfLengths(lengths);
    MicroBatchBounds bounds{40 + trial, 38 + trial % 50, 1 + trial % 7};
    Indices all = firstIndices(data.size());
    auto microBatches =
        trial % 2 ? splitIntoMicroBatches(data, all, bounds, trial % 5)
                  : splitInOrder(data, listAll(data), bounds);
    for (const MicroBatch &microBatch : microBatches) {
      Totals load = data.totals(microBatch);
      EXPECT_TRUE(load.tokens <= bounds.tokens && load.rows <= bounds.rows &&
                  load.examples <= bounds.examples && load.examples > 0);
      placed.insert(placed.end(), microBatch.begin(), microBatch.end());
    }
    std::ranges::sort(placed);
    EXPECT_EQ(placed, all);
  }
}

TEST(MicroBatches, AreFewAndBalanced) {
  Dataset data = datasetOfLengths({9, 9, 6, 6, 6});
  auto loads = [&](size_t tokens, size_t minMicroBatches) {
    Indices result;
    for (const MicroBatch &microBatch : splitIntoMicroBatches(
             data, firstIndices(5), {tokens, 99, 99}, minMicroBatches))
      result.push_back(data.totals(microBatch).tokens);
    return result;
  };
  EXPECT_EQ(loads(36, 1), (Indices{36}));
  EXPECT_EQ(loads(35, 1), (Indices{21, 15}));
  EXPECT_EQ(loads(18, 1), (Indices{18, 18}));
  EXPECT_EQ(loads(36, 3), (Indices{15, 9, 12}));
  EXPECT_EQ(loads(36, 8), (Indices{9, 9, 6, 6, 6}));
  EXPECT_REFUSED(checkExamplesFit(data, {8, 8, 8}), ":1: the example has 9");
}

TEST(PackedMicroBatch, FollowsTheAbi) {
  using Array = std::vector<int32_t>;
  Dataset data = datasetOfLengths({4, 3});
  PackedMicroBatch both, alone;
  both.pack(data, Indices{1, 0}, 5, 1);
  EXPECT_EQ(both.ids, (Array{100, 101, 102, 0, 1, 2, 3}));
  EXPECT_EQ(both.positions, (Array{0, 1, 2, 0, 1, 2, 3}));
  EXPECT_EQ(both.rows, (Array{1, 4, 5}));
  EXPECT_EQ(both.targets, (Array{102, 2, 3}));
  EXPECT_EQ(both.examples, (Array{0, 1, 1}));
  EXPECT_EQ(both.weights, (std::vector{1.5, 0.5, 0.5}));
  EXPECT_EQ(both.counts.rows, data.totals().rows);

  Array seeds(both.seeds.begin() + 3, both.seeds.end());
  alone.pack(data, Indices{0}, 5, 1);
  EXPECT_EQ(alone.seeds, seeds);
  alone.pack(data, Indices{0}, 5, 2);
  EXPECT_NE(alone.seeds, seeds);
}
