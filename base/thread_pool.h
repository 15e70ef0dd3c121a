#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"

namespace shapeline::internal {

// Runs loops on several threads, the caller's among them.
class ThreadPool {
 public:
  using Body = absl::FunctionRef<void(int64_t task, int worker)>;

  explicit ThreadPool(int threads) : threads_(threads) {}
  ~ThreadPool();

  int threads() const { return threads_; }

  // Calls `body` once for each task in [0, tasks), and waits. `worker` is in
  // [0, threads()). One loop at a time; `body` must not throw.
  void ForEach(int64_t tasks, Body body);

 private:
  void Serve(int worker);
  void RunTasks(int worker);

  const int threads_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable left_;
  const Body* body_ = nullptr;
  int64_t tasks_ = 0;
  std::atomic<int64_t> next_task_ = 0;
  std::atomic<int> helping_ = 0;  // Changed under the mutex.
  std::atomic<int64_t> loops_ = 0;
  bool stopping_ = false;
  std::vector<std::jthread>
      helpers_;  // Started by the first loop to need them.
};

}  // namespace shapeline::internal
