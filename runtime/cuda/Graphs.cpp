//===- Graphs.cpp - Recorded launches, to replay --------------------------===//

#include "runtime/cuda/Graphs.h"

#include "runtime/logging/Console.h"

using namespace ftc;
using namespace ftc::cuda;

Graphs::Executable Graphs::capture(const std::function<void()> &enqueue) const {
  Range range("capture");
  Owned<CUgraph, &Driver::cuGraphDestroy> graph;
  gpu.driver.cuStreamBeginCapture(gpu.stream,
                                  CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  try {
    enqueue();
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

void Graphs::run(std::string_view function, const Bucket &bucket,
                 const std::function<void()> &enqueue) {
  auto found = std::ranges::find_if(entries, [&](const Entry &entry) {
    return entry.function == function && entry.bucket == bucket;
  });
  if (found != entries.end()) {
    entries.splice(entries.begin(), entries, found);
    return gpu.driver.cuGraphLaunch(found->graph, gpu.stream);
  }

  enqueue();
  if (problem)
    return;
  if (entries.size() == capacity)
    entries.pop_back();
  try {
    entries.push_front({std::string(function), bucket, capture(enqueue)});
  } catch (const std::exception &error) {
    // A kernel's fault may surface here too, and this reports it as such.
    gpu.driver.cuStreamSynchronize(gpu.stream);
    problem = error.what();
    entries.clear();
    say("warning: cannot capture a CUDA graph, so kernels are launched one by "
        "one, which is slower: {}",
        *problem);
  }
}
