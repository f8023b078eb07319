//===- Workers.h - Threads that work ahead of their caller ----------------===//

#ifndef FTC_SUPPORT_WORKERS_H
#define FTC_SUPPORT_WORKERS_H

#include <condition_variable>
#include <deque>
#include <future>
#include <thread>

namespace ftc {

/// Runs jobs in the order given. Those not begun when it ends are dropped.
class Workers {
public:
  explicit Workers(size_t count) {
    while (threads.size() < count)
      threads.emplace_back(
          [this](const std::stop_token &stop) { serve(stop); });
  }

  /// With no threads, a job runs when its result is asked for.
  template <typename Job>
  auto submit(Job job) {
    if (threads.empty())
      return std::async(std::launch::deferred, std::move(job));
    auto task =
        std::make_shared<std::packaged_task<decltype(job())()>>(std::move(job));
    auto result = task->get_future();
    std::scoped_lock lock(mutex);
    jobs.emplace_back([task] { (*task)(); });
    wake.notify_one();
    return result;
  }

private:
  void serve(const std::stop_token &stop) {
    while (true) {
      std::unique_lock lock(mutex);
      wake.wait(lock, stop, [&] { return !jobs.empty(); });
      if (stop.stop_requested())
        return;
      std::function<void()> job = std::move(jobs.front());
      jobs.pop_front();
      lock.unlock();
      job();
    }
  }

  std::mutex mutex;
  std::condition_variable_any wake;
  std::deque<std::function<void()>> jobs;
  /// Last, so that they end before the rest does.
  std::vector<std::jthread> threads;
};

} // namespace ftc

#endif // FTC_SUPPORT_WORKERS_H
