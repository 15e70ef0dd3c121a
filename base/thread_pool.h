#pragma once

#include <cstdint>
#include <functional>

#include "absl/functional/function_ref.h"
#include "shapeline/base/fork.h"

namespace shapeline::internal {

// Runs parallel loops and background tasks. Its threads start when there is
// work for them, and fewer do if the system has no more to give.
class ThreadPool {
 public:
  using Body = absl::FunctionRef<void(int64_t task, int worker)>;

  explicit ThreadPool(int threads);

  // Waits for the tasks submitted so far. Those that they submit are dropped.
  ~ThreadPool();

  int threads() const { return threads_; }

  // Calls `body` once for each task in [0, tasks), on the caller's thread too,
  // and waits. `worker` is in [0, threads()), and 0 for the caller. One loop at
  // a time; `body` must not throw.
  void ForEach(int64_t tasks, Body body);

  // Queues a task, which must not throw. Up to threads() run at once, the
  // oldest first. Thread-safe. Throws if not even one thread can be started.
  void Submit(std::function<void()> task);

  // The pool that the calling thread belongs to, or null.
  static const ThreadPool* Current();

 private:
  class Workers;

  Workers& workers();

  const int threads_;
  ProcessLocal<Workers> workers_;
};

}  // namespace shapeline::internal
