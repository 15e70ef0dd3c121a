#include "shapeline/pipeline/internal/thread_pool.h"

namespace shapeline::internal {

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
  posted_.notify_all();
  RunTasks(0);
  lock.lock();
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
  }
}

void ThreadPool::RunTasks(int worker) {
  for (int64_t task = next_task_++; task < tasks_; task = next_task_++) {
    (*body_)(task, worker);
  }
}

}  // namespace shapeline::internal
