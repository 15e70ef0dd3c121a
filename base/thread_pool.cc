#include "shapeline/base/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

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

thread_local const ThreadPool* current_pool = nullptr;

}  // namespace

class ThreadPool::Workers {
 public:
  explicit Workers(const ThreadPool& pool) : pool_(pool) {}

  void Stop() {
    std::unique_lock lock(mutex_);
    stopping_ = true;
    lock.unlock();
    posted_.notify_all();
    threads_.clear();
  }

  void ForEach(int64_t tasks, Body body) {
    std::unique_lock lock(mutex_);
    Grow(pool_.threads() - 1);
    body_ = &body;
    tasks_ = tasks;
    next_task_ = 0;
    lock.unlock();
    ++loops_;
    posted_.notify_all();
    RunLoop(0);
    LockWhen(lock, [this] { return in_loop_ == 0; });
    // Only threads that joined are waited for, not those still waking up.
    left_.wait(lock, [this] { return in_loop_ == 0; });
  }

  void Submit(std::function<void()> task) {
    std::unique_lock lock(mutex_);
    if (stopping_) return;
    Grow(std::min<int64_t>(pool_.threads(), running_ + std::ssize(queue_) + 1));
    if (threads_.empty()) {
      throw std::system_error(EAGAIN, std::generic_category(),
                              "cannot start a thread");
    }
    queue_.push_back(std::move(task));
    lock.unlock();
    posted_.notify_one();
  }

 private:
  void Grow(int64_t count) {
    try {
      while (std::ssize(threads_) < count) {
        threads_.emplace_back(&Workers::Serve, this, threads_.size() + 1);
      }
    } catch (const std::system_error&) {
      return;  // Fewer threads give the same results.
    }
  }

  void Serve(int worker) {
    current_pool = &pool_;
    const auto loop_waits = [&] {
      return worker < pool_.threads() && next_task_ < tasks_;
    };
    std::unique_lock lock(mutex_);
    while (true) {
      posted_.wait(
          lock, [&] { return stopping_ || !queue_.empty() || loop_waits(); });
      if (stopping_ && queue_.empty()) return;
      queue_.empty() ? JoinLoop(lock, worker) : RunOldestTask(lock);
    }
  }

  void RunOldestTask(std::unique_lock<std::mutex>& lock) {
    std::function<void()> task = std::move(queue_.front());
    queue_.pop_front();
    ++running_;
    lock.unlock();
    std::exchange(task, nullptr)();
    lock.lock();
    --running_;
  }

  void JoinLoop(std::unique_lock<std::mutex>& lock, int worker) {
    ++in_loop_;
    lock.unlock();
    RunLoop(worker);
    lock.lock();
    if (--in_loop_ == 0) left_.notify_one();
    const int64_t seen = loops_;
    lock.unlock();
    LockWhen(lock, [&] { return loops_ != seen; });
  }

  void RunLoop(int worker) {
    for (int64_t task = next_task_++; task < tasks_; task = next_task_++) {
      (*body_)(task, worker);
    }
  }

  const ThreadPool& pool_;
  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable left_;
  bool stopping_ = false;

  const Body* body_ = nullptr;
  int64_t tasks_ = 0;
  std::atomic<int64_t> next_task_ = 0;
  std::atomic<int> in_loop_ = 0;  // Changed under the mutex.
  std::atomic<int64_t> loops_ = 0;

  std::deque<std::function<void()>> queue_;
  int running_ = 0;

  std::vector<std::jthread> threads_;
};

ThreadPool::ThreadPool(int threads) : threads_(threads) {
  workers_.Reset(std::make_unique<Workers>(*this));
}

ThreadPool::~ThreadPool() {
  if (!workers_.forked()) workers_->Stop();
}

void ThreadPool::ForEach(int64_t tasks, Body body) {
  if (tasks > 1 && threads_ > 1) return workers().ForEach(tasks, body);
  for (int64_t task = 0; task < tasks; ++task) body(task, 0);
}

void ThreadPool::Submit(std::function<void()> task) {
  workers().Submit(std::move(task));
}

const ThreadPool* ThreadPool::Current() { return current_pool; }

ThreadPool::Workers& ThreadPool::workers() {
  if (workers_.forked()) workers_.Reset(std::make_unique<Workers>(*this));
  return *workers_.get();
}

}  // namespace shapeline::internal
