//===- HostCollectives.cpp - Collectives between CPUs ---------------------===//

#include "runtime/core/distributed/HostCollectives.h"

#include "runtime/core/distributed/Ranks.h"

#include <cmath>
#include <cstring>

using namespace ftc;
using Kind = CollectiveLaunch::Kind;

/// Each tensor's part that belongs to `rank`, within the whole.
HostCollectives::Runs
HostCollectives::listPieces(const CollectiveLaunch &launch, int rank) const {
  Runs runs;
  for (const CollectiveLaunch::Tensor &tensor : launch.tensors) {
    auto [first, count] = launch.kind == Kind::Broadcast
                              ? Stretch{0, rank == 0 ? tensor.elements : 0}
                              : tensor.getShard(rank);
    runs.push_back({arena + tensor.whole + first * tensor.getWidth(), count,
                    tensor.dtype});
  }
  return runs;
}

HostCollectives::Runs
HostCollectives::listShards(const CollectiveLaunch &launch) const {
  Runs runs;
  for (const CollectiveLaunch::Tensor &tensor : launch.tensors)
    runs.push_back({arena + tensor.shard,
                    tensor.getShard(Ranks::get().index).count, tensor.dtype});
  return runs;
}

/// Takes from the front of `runs` what fits in `room` bytes, with the offset in
/// a message of each part. Returns the message's size.
template <typename Run>
static size_t takeMessage(std::span<Run> &runs, size_t room,
                          std::vector<std::pair<Run, size_t>> &parts) {
  parts.clear();
  size_t used = 0;
  while (!runs.empty() && used < room) {
    Run &next = runs.front();
    size_t width = getByteWidth(next.dtype);
    size_t count = std::min(next.count, (room - used) / width);
    parts.push_back({{next.data, count, next.dtype}, used});
    used +=
        (count * width + sizeof(double) - 1) / sizeof(double) * sizeof(double);
    next.data += count * width;
    next.count -= count;
    if (next.count == 0)
      runs = runs.subspan(1);
  }
  return used;
}

void HostCollectives::exchange(Runs outgoing, int to, Runs incoming, int from,
                               Combine combine) {
  std::span unsent(outgoing), awaited(incoming);
  std::vector<std::pair<Run, size_t>> parts;
  while (!unsent.empty() || !awaited.empty()) {
    size_t sent = takeMessage(unsent, outbox.size(), parts);
    for (auto [run, offset] : parts)
      std::memcpy(outbox.data() + offset, run.data,
                  run.count * getByteWidth(run.dtype));
    size_t received = takeMessage(awaited, inbox.size(), parts);
    mpi::exchange(std::span(outbox).first(sent), sent ? to : mpi::nobody,
                  std::span(inbox).first(received),
                  received ? from : mpi::nobody);
    for (auto [run, offset] : parts)
      combine(run, inbox.data() + offset);
  }
}

template <typename Run>
static void overwrite(const Run &target, const std::byte *values) {
  std::memcpy(target.data, values, target.count * getByteWidth(target.dtype));
}

template <typename T, bool TakesLarger>
static void combineAs(char *target, const std::byte *values, size_t count) {
  T *__restrict to = reinterpret_cast<T *>(target);
  const T *__restrict from = reinterpret_cast<const T *>(values);
#pragma clang loop vectorize(enable)
  for (size_t i = 0; i < count; ++i)
    if constexpr (TakesLarger)
      // NaN wins, so that it stops the step.
      to[i] = from[i] > to[i] || std::isnan(from[i]) ? from[i] : to[i];
    else
      to[i] += from[i];
}

/// Sums are never narrower than f32.
template <bool TakesLarger, typename Run>
static void accumulate(const Run &target, const std::byte *values) {
  (target.dtype == DType::F64
       ? combineAs<double, TakesLarger>
       : combineAs<float, TakesLarger>)(target.data, values, target.count);
}

template <typename Runs>
static void copyRuns(const Runs &from, const Runs &to) {
  for (size_t i = 0; i < from.size(); ++i)
    overwrite(to[i], reinterpret_cast<const std::byte *>(from[i].data));
}

// In turn t of these, every rank sends to the one that is t after it.
void HostCollectives::gather(const CollectiveLaunch &launch) {
  const Ranks &ranks = Ranks::get();
  for (int turn = 1; turn < ranks.count; ++turn) {
    int from = (ranks.index + ranks.count - turn) % ranks.count;
    exchange(listPieces(launch, ranks.index),
             (ranks.index + turn) % ranks.count, listPieces(launch, from), from,
             overwrite<Run>);
  }
}

void HostCollectives::reduce(const CollectiveLaunch &launch, const Runs &sums) {
  const Ranks &ranks = Ranks::get();
  for (int turn = 1; turn < ranks.count; ++turn) {
    int to = (ranks.index + turn) % ranks.count;
    exchange(listPieces(launch, to), to, sums,
             (ranks.index + ranks.count - turn) % ranks.count,
             launch.kind == Kind::AllMax ? accumulate<true, Run>
                                         : accumulate<false, Run>);
  }
}

void HostCollectives::communicate(const CollectiveLaunch &launch) {
  Runs own = listPieces(launch, Ranks::get().index),
       shards = listShards(launch);
  if (launch.kind == Kind::ReduceScatter) {
    copyRuns(own, shards);
    return reduce(launch, shards);
  }
  if (launch.kind == Kind::AllGather)
    copyRuns(shards, own);
  else if (launch.kind != Kind::Broadcast)
    reduce(launch, own);
  gather(launch);
}

void HostCollectives::unreduce(const CollectiveLaunch &launch) const {
  for (const CollectiveLaunch::Tensor &tensor : launch.tensors)
    std::memset(arena + tensor.whole, 0, tensor.elements * tensor.getWidth());
  copyRuns(listShards(launch), listPieces(launch, Ranks::get().index));
}

void HostCollectives::execute(const CollectiveLaunch &launch) {
  if (launch.kind == Kind::Await)
    running[launch.number].get();
  else if (launch.kind == Kind::Unreduce)
    unreduce(launch);
  else
    running[launch.number] =
        courier.submit([this, &launch] { communicate(launch); });
}
