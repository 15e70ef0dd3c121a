#include "shapeline/base/thread_pool.h"

#include <chrono>

namespace shapeline::internal {
namespace {

// Locks once `ready` holds, or after a moment. A training step runs dozens of
// short loops, and sleeping between them would cost as much as some of them do.
void LockWhen(std::unique_lock<std::mutex>& lock,
              absl::FunctionRef<bool()> ready) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point end = Clock::now() + std::chrono::microseconds(200);
  while (Clock::now() < end) {
    if (ready() && lock.try_lock()) return;
    std::this_thread::yield();
  }
  lock.lock();
}

}  // namespace

ThreadPool::~ThreadPool() {
  const std::lock_guard lock(mutex_);
  stopping_ = true;
  posted_.notify_all();
}

void ThreadPool::ForEach(int64_t tasks, Body body) {
  if (tasks <= 1 || threads_ == 1) {
    for (int64_t task = 0; task < tasks; ++task) body(task, 0);
    return;
  }
  std::unique_lock lock(mutex_);
  for (int worker = static_cast<int>(helpers_.size()) + 1; worker < threads_;
       ++worker) {
    helpers_.emplace_back([this, worker] { Serve(worker); });
  }
  body_ = &body;
  tasks_ = tasks;
  next_task_ = 0;
  lock.unlock();
  ++loops_;
  posted_.notify_all();
  RunTasks(0);
  LockWhen(lock, [this] { return helping_ == 0; });
  // Only helpers that joined are waited for, not those still waking up.
  left_.wait(lock, [this] { return helping_ == 0; });
}

void ThreadPool::Serve(int worker) {
  std::unique_lock lock(mutex_);
  while (true) {
    posted_.wait(lock, [this] { return stopping_ || next_task_ < tasks_; });
    if (stopping_) return;
    ++helping_;
    lock.unlock();
    RunTasks(worker);
    lock.lock();
    if (--helping_ == 0) left_.notify_one();
    const int64_t seen = loops_;
    lock.unlock();
    LockWhen(lock, [&] { return loops_ != seen; });
  }
}

void ThreadPool::RunTasks(int worker) {
  for (int64_t task = next_task_++; task < tasks_; task = next_task_++) {
    (*body_)(task, worker);
  }
}

}  // namespace shapeline::internal
