//===- AttentionBlock.cuh - How a block moves the rows of attention -------===//
//
// A block owns a tile of packed tokens in one head, and keeps their rows in
// its warps' registers. The rows that they meet stream through shared memory.
// Rows past the live count are read as zeros and written as zeros.
//
//===----------------------------------------------------------------------===//

#include "WarpTiles.cuh"

namespace fallbacks {

/// One head of a [tokens, heads, head] tensor.
template <typename T>
struct HeadRows {
  T *start;
  long long stride;
  int live, padded;
};

/// The parameters from `StreamRows` on are the tiling, which Fallbacks.cpp
/// chooses.
template <typename T, int Heads, int KvHeads, int Head, int Window, bool Drops,
          bool Placed, int StreamRows, int Stages, int ScalarRowsPerLane,
          int SharedBytes>
struct AttentionBlock {
  static constexpr int heads = Heads, kvHeads = KvHeads, head = Head;
  static constexpr int group = heads / kvHeads, width = (head + 15) / 16 * 16;
  static constexpr int streamRows = StreamRows, stages = Stages;
  static constexpr int warps = 4, threads = warps * lanesPerWarp;
  static constexpr bool drops = Drops, placed = Placed;

  using Element = T;
  using Real = RealFor<T>;
  using Row = SharedRow<T, width>;
  using Warp =
      typename Choose<hasTensorCores<T>, TensorWarp<T, width, streamRows>,
                      ScalarWarp<T, width, ScalarRowsPerLane>>::Type;
  static constexpr int ownRows = warps * Warp::rows;

  /// Unless keys are placed, `places` is null and there is a key a token.
  const int *positions, *places;
  int live, padded, liveKeys, paddedKeys;

  __device__ int countTiles() const { return divideUp(padded, ownRows); }
  __device__ int countKeyTiles() const { return divideUp(paddedKeys, ownRows); }

  __device__ int getPosition(int token) const {
    return token < live ? positions[token] : 0;
  }

  /// A query's own key. That of a query past the live count is past them all.
  __device__ int getPlace(int query) const {
    if constexpr (placed)
      return query < live ? places[query] : liveKeys + query - live;
    return query;
  }

  /// The first query whose own key is `key` or a later one.
  __device__ int findQuery(int key) const {
    if constexpr (!placed)
      return key;
    int low = 0;
    for (int high = live; low < high;)
      if (int middle = (low + high) / 2; places[middle] < key)
        low = middle + 1;
      else
        high = middle;
    return low;
  }

  /// The first key that a query sees. It never falls from query to query.
  __device__ static int getFirstKey(int place, int position) {
    return place - (Window ? min(position, Window - 1) : position);
  }
  __device__ int getFirstKey(int query) const {
    return getFirstKey(getPlace(query), getPosition(query));
  }

  /// The end of the keys that the queries before `query` see.
  __device__ int getKeyEnd(int query) const {
    return getPlace(min(query, live) - 1) + 1;
  }

  template <typename Pointee>
  __device__ HeadRows<Pointee> getQueryRows(Pointee *tensor, int index) const {
    return {tensor + index * head, heads * head, live, padded};
  }
  template <typename Pointee>
  __device__ HeadRows<Pointee> getKeyRows(Pointee *tensor, int index) const {
    return {tensor + index * head, kvHeads * head, placed ? liveKeys : live,
            placed ? paddedKeys : padded};
  }

  /// Where a [tokens, heads] tensor has a token's value.
  __device__ static long long getStatisticIndex(int token, int queryHead) {
    return static_cast<long long>(token) * heads + queryHead;
  }

  template <typename Layout>
  __device__ static Layout &getShared() {
    static_assert(sizeof(Layout) <= SharedBytes);
    return *reinterpret_cast<Layout *>(getDynamicShared());
  }

  /// Starts to copy the tokens from `first` on into a tile.
  template <int rows>
  __device__ void fetch(Row (&tile)[rows], HeadRows<const T> source,
                        int first) const {
    // Other copies stay free of branches, so that all their loads fly at once.
    if constexpr (copiesAsynchronously) {
      if (first + rows <= source.live)
        return forEachRun(tile, source, first,
                          [](int, bool inHead, T *to, const T *from) {
                            if (inHead)
                              ptx::cpAsync(to, from);
                            else
                              storeRun(to, Run{});
                          });
    }
    forEachRun(
        tile, source, first, [&](int token, bool inHead, T *to, const T *from) {
          storeRun(to, inHead && token < source.live ? loadRun(from) : Run{});
        });
  }

  /// After this, every thread sees all that was fetched.
  __device__ static void awaitFetches() {
    if constexpr (copiesAsynchronously)
      ptx::cpAsyncWaitAll();
    __syncthreads();
  }

  /// Calls `request(step, stage)` to fetch each step's tiles, `digest(step,
  /// stage)` once they are there, and then `compute(step, stage)`. With two
  /// stages, the next step's fetches fly during the last of these.
  template <typename Request, typename Digest, typename Compute>
  __device__ static void stream(int steps, Request request, Digest digest,
                                Compute compute) {
    __syncthreads();
    request(0, 0);
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
      int stage = step % stages;
      awaitFetches();
      digest(step, stage);
      if (stages == 2 && step + 1 < steps)
        request(step + 1, 1 - stage);
      compute(step, stage);
      if (stages == 1 && step + 1 < steps) {
        __syncthreads();
        request(step + 1, 0);
      }
    }
  }

  /// Gives each warp its part of the tile that starts at `first`. Like
  /// `storeOwn`, it goes through shared memory to keep global accesses wide.
  __device__ typename Warp::Operand loadOwn(HeadRows<const T> source,
                                            int first) const {
    auto &tile = getShared<Row[ownRows]>();
    __syncthreads();
    fetch(tile, source, first);
    awaitFetches();
    return Warp::loadRows(tile + getWarp() * Warp::rows);
  }

  __device__ void storeOwn(HeadRows<T> target, int first,
                           const typename Warp::Sums &sums) const {
    auto &tile = getShared<Row[ownRows]>();
    __syncthreads();
    Warp::storeRows(tile + getWarp() * Warp::rows, sums);
    __syncthreads();
    forEachRun(tile, target, first,
               [&](int token, bool inHead, T *from, T *to) {
                 if (inHead && token < target.padded)
                   storeRun(to, token < target.live ? loadRun(from) : Run{});
               });
  }

private:
  static constexpr int run = getRunLength<T>(head), runBytes = run * sizeof(T);
  static constexpr bool copiesAsynchronously =
      ptx::architecture >= 80 && runBytes == 16;

  /// Copies move plain words, which the compiler never takes apart.
  using Word = typename Choose<runBytes == 2, unsigned short, unsigned>::Type;
  static constexpr int words = runBytes / sizeof(Word);
  using Run = Vec<Word, words>;

  __device__ static Run loadRun(const T *from) {
    return load<words>(reinterpret_cast<const Word *>(from));
  }
  __device__ static void storeRun(T *to, Run bits) {
    store(reinterpret_cast<Word *>(to), bits);
  }

  /// Deals out the runs of a tile, eight neighbours to eight threads, and calls
  /// `visit(token, inHead, shared, global)`. A thread's runs lie at constant
  /// distances from its first, so their addresses cost nothing.
  template <int rows, typename Pointee, typename Visit>
  __device__ static void forEachRun(Row (&tile)[rows], HeadRows<Pointee> tensor,
                                    int first, Visit visit) {
    constexpr int rowStep = threads / 8, columnStep = 8 * run;
    int row = threadIdx.x / 8, column = threadIdx.x % 8 * run;
    if (rows < rowStep && row >= rows)
      return;
    Pointee *global = tensor.start + (first + row) * tensor.stride + column;
#pragma unroll
    for (int down = 0; down < rows; down += rowStep)
#pragma unroll 4
      for (int right = 0; right < width; right += columnStep)
        if (width % columnStep == 0 || column + right < width)
          visit(first + row + down, head == width || column + right < head,
                tile[row + down].at + column + right,
                global + down * tensor.stride + right);
  }
};

} // namespace fallbacks
