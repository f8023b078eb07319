//===- AttentionGrad.cuh - `model.attention_grad` -------------------------===//
//
//   P  = exp(scale Q K^T - log_sum)      dV = P^T dO
//   dS = P * (dO V^T - delta)            dK = scale dS^T Q
//   delta = each row's sum of dO * O     dQ = scale dS K
//
// Some blocks own queries and sum dQ, and the others own keys and sum dK and
// dV. Both work out P and dS for themselves. That costs two more products than
// sharing them, but no sum crosses a block, so no atomic is needed and every
// run gives the same bits.
//
//===----------------------------------------------------------------------===//

#include "Attention.cuh"

namespace fallbacks {

template <typename Block>
struct AttentionGradBuffers {
  const typename Block::Element *output;
  const typename Block::Real *logSum;
  const typename Block::Element *outputGrad;
  typename Block::Element *queryGrad, *keyGrad, *valueGrad;
};

template <typename Block>
__device__ inline void
sumQueryGrad(const QueryTile<Block> &tile,
             const AttentionGradBuffers<Block> &buffers) {
  using Real = typename Block::Real;
  using Warp = typename Block::Warp;
  using Row = typename Block::Row;
  using Scores = typename Warp::Scores;
  using Sums = typename Warp::Sums;
  const Block &block = tile.block;
  const AttentionInputs<Block> &inputs = tile.inputs;
  auto loadOwn = [&](const typename Block::Element *tensor) {
    return block.loadOwn(block.getQueryRows(tensor, tile.head), tile.first);
  };

  Real logSums[Warp::rowsPerLane] = {}, deltas[Warp::rowsPerLane] = {};
  auto outputGrads = loadOwn(buffers.outputGrad);
  Sums left = Warp::widen(outputGrads);
  Sums right = Warp::widen(loadOwn(buffers.output));
  Sums::forEach([&](int i, int j) {
    deltas[i] = multiplyAdd(left.at[i][j], right.at[i][j], deltas[i]);
  });
#pragma unroll
  for (int i = 0; i < Warp::rowsPerLane; ++i) {
    deltas[i] = Warp::combineRow(deltas[i], Add());
    if (int token = tile.getToken(i); token < block.live)
      logSums[i] = buffers.logSum[Block::getStatisticIndex(token, tile.head)] *
                   Real(log2OfE);
  }
  auto queries = loadOwn(inputs.query);

  Sums sums = {};
  tile.forEachKeyChunk([&](int start, const Row *keys, const Row *values) {
    Scores scores = Warp::dotRows(queries, keys);
    Scores grads = Warp::dotRows(outputGrads, values);
    Scores::forEach([&](int i, int j) {
      scores.at[i][j] =
          multiplyAdd(scores.at[i][j], inputs.getScoreScale(), -logSums[i]);
    });
    tile.mask(scores, start);
    tile.drop(grads, start);
    Scores::forEach([&](int i, int j) {
      grads.at[i][j] =
          raiseTwo(scores.at[i][j]) *
          multiplyAdd(grads.at[i][j], inputs.getKeptScale(), -deltas[i]);
    });
    Warp::addRows(sums, grads, keys);
  });
  Sums::forEach([&](int i, int j) { sums.at[i][j] *= Real(inputs.scale); });
  block.storeOwn(block.getQueryRows(buffers.queryGrad, tile.head), tile.first,
                 sums);
}

/// A block's tile of keys in one head, and the gradients that it sums. Its
/// scores are transposed: a row is a key, and a column is a query.
template <typename Block, bool sumsKeyGrad, bool sumsValueGrad>
class KeyTile {
  using Real = typename Block::Real;
  using Warp = typename Block::Warp;
  using Row = typename Block::Row;
  using Scores = typename Warp::Scores;
  using Sums = typename Warp::Sums;
  static constexpr int height = Block::streamRows;

  struct alignas(16) QueryFacts {
    Real logSum, delta;
    int firstKey;
    /// Dropout and placed keys never meet.
    union {
      unsigned rowSeed;
      int place;
    };
  };

  struct Shared {
    struct {
      Row queries[height], outputGrads[height];
    } stages[Block::stages];
    Row outputs[height];
    QueryFacts facts[height];
  };

public:
  /// Earlier keys are seen by more queries, so they come first.
  __device__ KeyTile(const Block &block, const AttentionInputs<Block> &inputs,
                     const AttentionGradBuffers<Block> &buffers, int item)
      : block(block), inputs(inputs), buffers(buffers),
        head(item % Block::kvHeads),
        first(item / Block::kvHeads * Block::ownRows),
        firstQuery(block.findQuery(first)) {}

  __device__ void run() {
    if (firstQuery < block.live)
      sumOverQueries();
    if constexpr (sumsKeyGrad)
      storeScaled(buffers.keyGrad, keyGrads, Real(inputs.scale));
    if constexpr (sumsValueGrad)
      storeScaled(buffers.valueGrad, valueGrads, inputs.getKeptScale());
  }

private:
  __device__ static Shared &getShared() {
    return Block::template getShared<Shared>();
  }

  __device__ int getWarpStart() const { return first + getWarp() * Warp::rows; }
  __device__ int getToken(int i) const {
    return getWarpStart() + Warp::getRow(i);
  }

  // A step takes one tile of queries in one of the group's heads.
  __device__ int getStepStart(int step) const {
    return firstQuery + step / Block::group * height;
  }
  __device__ int getStepHead(int step) const {
    return head * Block::group + step % Block::group;
  }

  /// Several lanes of a warp share the work of one query's facts.
  static constexpr int factsPerWarp = height / Block::warps;
  __device__ static int getFactsRow() {
    return getWarp() * factsPerWarp + getLane() % factsPerWarp;
  }

  /// The tiles of queries that see any of these keys. Each lane tries one.
  __device__ int countQueryTiles() const {
    for (int tiles = 0;; tiles += lanesPerWarp) {
      int start = firstQuery + (tiles + getLane()) * height;
      bool sees = start < block.live &&
                  block.getFirstKey(start) < first + Block::ownRows;
      int count = combineLanes<1, 16>(int(sees), Add());
      if (count < lanesPerWarp)
        return tiles + count;
    }
  }

  __device__ void sumOverQueries() {
    int steps = countQueryTiles() * Block::group;
    keys = block.loadOwn(block.getKeyRows(inputs.key, head), first);
    if constexpr (sumsKeyGrad)
      values = block.loadOwn(block.getKeyRows(inputs.value, head), first);
#pragma unroll
    for (int i = 0; i < Warp::rowsPerLane; ++i)
      positions[i] = block.getPosition(getToken(i));

    Block::stream(
        steps, [&](int step, int stage) { request(step, stage); },
        [&](int step, int stage) { publishFacts(step, stage); },
        [&](int step, int stage) {
#pragma unroll 1
          for (int row = 0; row < height; row += Warp::columns)
            addChunk(getStepStart(step) + row, stage, row);
        });
  }

  __device__ void request(int step, int stage) {
    int start = getStepStart(step), queryHead = getStepHead(step);
    auto fetch = [&](Row(&tile)[height], const typename Block::Element *from) {
      block.fetch(tile, block.getQueryRows(from, queryHead), start);
    };
    fetch(getShared().stages[stage].queries, inputs.query);
    fetch(getShared().stages[stage].outputGrads, buffers.outputGrad);
    if constexpr (sumsKeyGrad)
      fetch(getShared().outputs, buffers.output);

    requested = {};
    if (int token = start + getFactsRow(); token < block.live)
      requested = {buffers.logSum[Block::getStatisticIndex(token, queryHead)],
                   inputs.positions[token],
                   Block::drops ? inputs.seeds[token] : 0};
    if constexpr (Block::placed)
      requestedPlace = block.getPlace(start + getFactsRow());
  }

  __device__ void publishFacts(int step, int stage) {
    int row = getFactsRow();
    Real delta = 0;
    if constexpr (sumsKeyGrad)
      delta = dotAmongLanes(getShared().stages[stage].outputGrads[row],
                            getShared().outputs[row]);
    int place = Block::placed ? requestedPlace : getStepStart(step) + row;
    QueryFacts facts = {requested.logSum * Real(log2OfE), delta,
                        Block::getFirstKey(place, requested.position)};
    if constexpr (Block::drops)
      facts.rowSeed = mixBits(requested.seed, getStepHead(step));
    else
      facts.place = place;
    if (getLane() < factsPerWarp)
      getShared().facts[row] = facts;
    __syncthreads();
  }

  __device__ static Real dotAmongLanes(const Row &a, const Row &b) {
    constexpr int run = 16 / sizeof(a.at[0]);
    constexpr int stride = lanesPerWarp / factsPerWarp * run;
    Real sum = 0;
#pragma unroll
    for (int base = 0; base < Block::width; base += stride) {
      int column = base + getLane() / factsPerWarp * run;
      if (Block::width % stride && column >= Block::width)
        break;
      auto x = load<run>(a.at + column), y = load<run>(b.at + column);
#pragma unroll
      for (int j = 0; j < run; ++j)
        sum = multiplyAdd(convert<Real>(x[j]), convert<Real>(y[j]), sum);
    }
    return combineLanes<factsPerWarp, 16>(sum, Add());
  }

  /// Adds what the `Warp::columns` queries from `start` contribute. They lie
  /// from `row` on in the stage's tiles.
  __device__ void addChunk(int start, int stage, int row) {
    const Row *queries = getShared().stages[stage].queries + row;
    const Row *outputGrads = getShared().stages[stage].outputGrads + row;
    const QueryFacts *facts = getShared().facts + row;
    auto getPlace = [&](int column) {
      return Block::placed ? facts[column].place : start + column;
    };
    if (getPlace(Warp::columns - 1) < getWarpStart() ||
        facts[0].firstKey >= getWarpStart() + Warp::rows)
      return;

    Scores weights = Warp::dotRows(keys, queries), grads;
    if constexpr (sumsKeyGrad)
      grads = Warp::dotRows(values, outputGrads);
    Scores::forEach([&](int i, int j) {
      weights.at[i][j] = multiplyAdd(weights.at[i][j], inputs.getScoreScale(),
                                     -facts[Warp::getColumn(j)].logSum);
    });
    if (getPlace(0) < getToken(Warp::rowsPerLane - 1) ||
        facts[Warp::columns - 1].firstKey > getToken(0))
      Scores::forEach([&](int i, int j) {
        int column = Warp::getColumn(j);
        if (getToken(i) < facts[column].firstKey ||
            getToken(i) > getPlace(column))
          weights.at[i][j] = hiddenScore;
      });

    Scores::forEach([&](int i, int j) {
      const QueryFacts &query = facts[Warp::getColumn(j)];
      bool dropped =
          Block::drops && inputs.isDropped(query.rowSeed, positions[i]);
      Real weight = raiseTwo(weights.at[i][j]);
      weights.at[i][j] = dropped ? 0 : weight;
      if constexpr (sumsKeyGrad)
        grads.at[i][j] =
            weight * multiplyAdd(dropped ? 0 : grads.at[i][j],
                                 inputs.getKeptScale(), -query.delta);
    });
    if constexpr (sumsValueGrad)
      Warp::addRows(valueGrads, weights, outputGrads);
    if constexpr (sumsKeyGrad)
      Warp::addRows(keyGrads, grads, queries);
  }

  __device__ void storeScaled(typename Block::Element *to, Sums &sums,
                              Real factor) const {
    Sums::forEach([&](int i, int j) { sums.at[i][j] *= factor; });
    block.storeOwn(block.getKeyRows(to, head), first, sums);
  }

  const Block &block;
  const AttentionInputs<Block> &inputs;
  const AttentionGradBuffers<Block> &buffers;
  int head, first, firstQuery;

  typename Warp::Operand keys, values;
  int positions[Warp::rowsPerLane];
  Sums keyGrads = {}, valueGrads = {};
  /// Loaded a step ahead and left untouched till then, so that nothing waits.
  struct {
    Real logSum;
    int position, seed;
  } requested;
  int requestedPlace = 0;
};

/// With `splitsKeys`, dK and dV have blocks of their own, for want of registers
/// to hold both. Keys come before queries: each meets a whole group of heads.
template <typename Block, bool splitsKeys>
__device__ inline void attendBackward(Count tokens, Count keys,
                                      AttentionInputs<Block> inputs,
                                      AttentionGradBuffers<Block> buffers) {
  Block block = inputs.getBlock(tokens, keys);
  int keyItems = block.countKeyTiles() * Block::kvHeads * (splitsKeys ? 2 : 1);
  int items = keyItems + block.countTiles() * Block::heads;
  for (int item = blockIdx.x; item < items; item += gridDim.x) {
    if (item >= keyItems)
      sumQueryGrad(QueryTile<Block>(block, inputs, item - keyItems), buffers);
    else if constexpr (!splitsKeys)
      KeyTile<Block, true, true>(block, inputs, buffers, item).run();
    else if (item % 2 == 0)
      KeyTile<Block, true, false>(block, inputs, buffers, item / 2).run();
    else
      KeyTile<Block, false, true>(block, inputs, buffers, item / 2).run();
  }
}

} // namespace fallbacks
