//===- InOrder.h - Work in parallel, with results in order ----------------===//

#ifndef FTC_RUNTIME_TASKS_TEXT_INORDER_H
#define FTC_RUNTIME_TASKS_TEXT_INORDER_H

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

namespace ftc {

/// Has `workers` threads `take` a job, `process` it and `finish` it, until
/// `finish` returns false or throws. Only `process` runs in parallel, and jobs
/// are finished in the order they were taken. So what happens doesn't depend
/// on `workers`, and no more than that many jobs exist at once.
///
/// `take` and `process` don't throw: a job carries its error to `finish`.
template <typename Take, typename Process, typename Finish>
void processInOrder(size_t workers, Take take, Process process, Finish finish) {
  std::mutex taking, finishing;
  std::condition_variable turnEnded;
  size_t taken = 0, finished = 0;
  bool goesOn = true;
  std::exception_ptr error;

  auto doOneJob = [&] {
    std::unique_lock lock(taking);
    size_t turn = taken++;
    auto job = take();
    lock.unlock();
    process(job);

    lock = std::unique_lock(finishing);
    turnEnded.wait(lock, [&] { return finished == turn; });
    try {
      goesOn = goesOn && finish(job);
    } catch (...) {
      goesOn = false;
      error = std::current_exception();
    }
    ++finished;
    turnEnded.notify_all();
    return goesOn;
  };
  auto work = [&] {
    while (doOneJob())
      continue;
  };

  std::vector<std::jthread> others(workers - 1);
  for (std::jthread &thread : others)
    thread = std::jthread(work);
  work();
  others.clear();
  if (error)
    std::rethrow_exception(error);
}

} // namespace ftc

#endif // FTC_RUNTIME_TASKS_TEXT_INORDER_H
