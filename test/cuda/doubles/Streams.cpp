//===- Streams.cpp - Streams, events and graphs that do nothing early -----===//
//
// Work waits in its stream until the host waits for it. That is the slowest
// GPU that CUDA allows, so a missing wait always shows.
//
//===----------------------------------------------------------------------===//

#include "test/cuda/doubles/Driver.h"

#include <chrono>
#include <deque>
#include <memory>
#include <set>
#include <utility>
#include <vector>

using namespace doubles;
using Clock = std::chrono::steady_clock;

struct CUgraph_st {
  std::vector<Work> nodes;
};

struct CUgraphExec_st {
  std::shared_ptr<const std::vector<Work>> nodes;
};

struct CUstream_st {
  std::deque<Work> queue;
  std::unique_ptr<CUgraph_st> capture;

  void runNext() {
    queue.front()();
    queue.pop_front();
  }
  void finish() {
    while (!queue.empty())
      runNext();
  }
};

struct CUevent_st {
  struct Mark {
    CUstream stream;
    bool isReached;
    Clock::time_point time;
  };
  bool isTimed;
  /// The latest recording, if any.
  std::shared_ptr<Mark> mark;
};

static std::set<CUstream> streams;
static thread_local int openCaptures;
static bool hasUnawaitedDownload, hasCaptured;

static CUstream_st &getStream(CUstream stream) {
  if (!streams.contains(stream))
    fault("%p is the default stream, which can't be captured, or none at all",
          static_cast<void *>(stream));
  return *stream;
}

static void noteBlockingCall(const char *caller) {
  if (openCaptures)
    fault("%s blocks, which is forbidden during a capture", caller);
  record("sync", caller);
}

bool doubles::isCapturing(CUstream stream) {
  return getStream(stream).capture != nullptr;
}

void doubles::waitFor(CUstream stream, const char *caller) {
  if (isCapturing(stream))
    fault("%s waits for a stream during a capture", caller);
  noteBlockingCall(caller);
  stream->finish();
}

void doubles::synchronize(const char *caller) {
  Call call(caller);
  noteBlockingCall(caller);
  for (CUstream stream : streams)
    stream->finish();
}

void doubles::catchUp(CUstream stream) {
  Call call;
  if (isCapturing(stream))
    fault("the double lacks captured collectives");
  stream->finish();
}

bool doubles::skipsArithmetic() { return readSwitch("SKIP") == "1"; }

bool doubles::isDriverIdle() {
  static const bool isIdle = readSwitch("PLANT") == "idle-driver";
  return isIdle;
}

void doubles::enqueue(CUstream stream, std::string_view kind, Work work) {
  Call call;
  bool skips = hasCaptured && skipsArithmetic();
  if ((skips || (isDriverIdle() && kind != "upload")) && kind != "download")
    work = [] {};
  if (isCapturing(stream)) {
    record("captured", kind);
    stream->capture->nodes.push_back(std::move(work));
  } else {
    record(kind);
    hasUnawaitedDownload |= kind == "download";
    stream->queue.push_back(std::move(work));
  }
}

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  Call call;
  if (flags > CU_STREAM_NON_BLOCKING)
    return CUDA_ERROR_INVALID_VALUE;
  streams.insert(*stream = new CUstream_st);
  return CUDA_SUCCESS;
}

CUresult cuStreamDestroy(CUstream stream) {
  Call call;
  getStream(stream).finish();
  streams.erase(stream);
  delete stream;
  return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream) {
  Call call;
  waitFor(stream, call.name);
  return CUDA_SUCCESS;
}

//===----------------------------------------------------------------------===//
// Graphs
//===----------------------------------------------------------------------===//

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) {
  Call call;
  if (isCapturing(stream))
    fault("a capture begins inside another");
  record("capture");
  stream->capture = std::make_unique<CUgraph_st>();
  ++openCaptures;
  hasCaptured = true;
  return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  Call call;
  if (!isCapturing(stream) || --openCaptures < 0)
    fault("a capture ends that this thread didn't begin");
  *graph = stream->capture.release();
  return CUDA_SUCCESS;
}

CUresult cuGraphInstantiate(CUgraphExec *executable, CUgraph graph,
                            unsigned long long flags) {
  Call call;
  if (flags)
    fault("the double lacks the instantiation flags %#llx", flags);
  *executable =
      new CUgraphExec_st{std::make_shared<std::vector<Work>>(graph->nodes)};
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  Call call;
  if (isCapturing(stream))
    fault("a graph is launched during a capture");
  enqueue(stream, "replay", [nodes = executable->nodes] {
    for (const Work &node : *nodes)
      node();
  });
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  Call call;
  delete graph;
  return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  Call call;
  delete executable;
  return CUDA_SUCCESS;
}

//===----------------------------------------------------------------------===//
// Events
//===----------------------------------------------------------------------===//

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  Call call;
  *event = new CUevent_st{.isTimed = !(flags & CU_EVENT_DISABLE_TIMING)};
  return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event) {
  Call call;
  delete event;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  Call call;
  if (isCapturing(stream))
    fault("the host can't wait for an event that is recorded in a capture");
  event->mark = std::make_shared<CUevent_st::Mark>(stream);
  stream->queue.emplace_back([mark = event->mark] {
    mark->isReached = true;
    mark->time = Clock::now();
  });
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  Call call;
  if (flags || isCapturing(stream))
    fault("the double lacks waits with flags, or in a capture");
  if (event->mark)
    stream->queue.emplace_back([mark = event->mark] {
      while (!mark->isReached)
        mark->stream->runNext();
    });
  return CUDA_SUCCESS;
}

/// Recorded as a `wait` if the GPU is left with other work, and as a `sync` if
/// it runs dry.
CUresult cuEventSynchronize(CUevent event) {
  Call call;
  if (openCaptures)
    fault("%s blocks, which is forbidden during a capture", call.name);
  if (std::exchange(hasUnawaitedDownload, false) &&
      readSwitch("PLANT") == "early-read")
    return CUDA_SUCCESS;
  if (!event->mark || event->mark->isReached)
    return CUDA_SUCCESS;
  CUstream stream = event->mark->stream;
  while (!event->mark->isReached)
    stream->runNext();
  record(stream->queue.empty() ? "sync" : "wait", call.name);
  return CUDA_SUCCESS;
}

// Newer headers rename it, and drivers export both names.
#undef cuEventElapsedTime

extern "C" CUresult cuEventElapsedTime(float *milliseconds, CUevent start,
                                       CUevent end) {
  Call call;
  for (CUevent event : {start, end}) {
    if (!event->isTimed || !event->mark)
      fault("%s of an event without a time", call.name);
    if (!event->mark->isReached)
      return CUDA_ERROR_NOT_READY;
  }
  std::chrono::duration<float, std::milli> gap =
      end->mark->time - start->mark->time;
  *milliseconds = gap.count();
  return CUDA_SUCCESS;
}
