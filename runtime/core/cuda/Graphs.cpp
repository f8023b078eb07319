//===- Graphs.cpp - Recorded launches, to replay --------------------------===//

#include "runtime/core/cuda/Graphs.h"

#include "support/Console.h"

using namespace ftc;
using namespace ftc::cuda;

Graphs::Executable Graphs::capture(const Segment &segment,
                                   const Enqueue &enqueue) const {
  Range range("capture");
  Owned<CUgraph, &Driver::cuGraphDestroy> graph;
  gpu.driver.cuStreamBeginCapture(gpu.stream,
                                  CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  try {
    std::ranges::for_each(segment.launches, enqueue);
  } catch (...) {
    // Even a capture that failed has to end before the stream works again.
    gpu.driver.cuStreamEndCapture.unchecked(gpu.stream, graph.receive());
    throw;
  }
  gpu.driver.cuStreamEndCapture(gpu.stream, graph.receive());
  Executable executable;
  gpu.driver.cuGraphInstantiate(executable.receive(), graph, 0);
  return executable;
}

void Graphs::makeRoomFor(size_t launches) {
  while (!entries.empty() && heldLaunches + launches > capacity) {
    auto oldest = std::ranges::min_element(
        entries, {}, [](const auto &entry) { return entry.second.lastUse; });
    heldLaunches -= oldest->first.first->launches.size();
    entries.erase(oldest);
  }
  heldLaunches += launches;
}

bool Graphs::run(std::span<const Segment> segments, const Counts &padded,
                 const Enqueue &enqueue) {
  std::vector<Key> missing;
  for (const Segment &segment : segments) {
    Key key(&segment, segment.keepUsed(padded));
    if (auto found = entries.find(key); found != entries.end()) {
      found->second.lastUse = ++uses;
      gpu.driver.cuGraphLaunch(found->second.graph, gpu.stream);
      continue;
    }
    std::ranges::for_each(segment.launches, enqueue);
    if (segment.isCaptured)
      missing.push_back(key);
  }
  if (problem)
    return false;

  try {
    for (const Key &key : missing) {
      makeRoomFor(key.first->launches.size());
      entries.emplace(key, Entry{capture(*key.first, enqueue), ++uses});
    }
  } catch (const std::exception &error) {
    // A kernel's fault may surface here too, and this reports it as such.
    gpu.driver.cuStreamSynchronize(gpu.stream);
    problem = error.what();
    entries.clear();
    say("warning: cannot capture a CUDA graph, so kernels are launched one by "
        "one, which is slower: {}",
        *problem);
  }
  return missing.empty();
}
