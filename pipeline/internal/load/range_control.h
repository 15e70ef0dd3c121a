#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <stop_token>

#include "absl/status/status.h"
#include "shapeline/base/fork.h"

namespace shapeline::internal {

// When to stop waiting; never, if it is absent.
using Deadline = std::optional<std::chrono::steady_clock::time_point>;
Deadline DeadlineAfter(std::chrono::nanoseconds timeout);

// Returns `ready()`, once that holds or the deadline has passed.
template <typename Condition, typename Lock, typename Ready>
bool WaitUntil(Condition& changed, Lock& lock, const Deadline& deadline,
               const Ready& ready) {
  if (deadline) return changed.wait_until(lock, *deadline, ready);
  changed.wait(lock, ready);
  return true;
}

// Decides, for a Loader or a StreamLoader, whether a range of batches may go
// on. A later range, Close and fork() each end it.
class RangeControl {
 public:
  // A task that may call a user's code holds one.
  class Running {
   public:
    explicit Running(RangeControl& control);
    Running(const Running&) = delete;
    Running& operator=(const Running&) = delete;
    ~Running();

   private:
    RangeControl& control_;
  };

  // Ends the ranges so far, and gives the number of the next.
  int64_t NextRange();

  // Why that range must stop, or ok.
  absl::Status Check(int64_t range) const;

  // Both are thread-safe. A range wakes its threads when the token says so.
  void Close();
  std::stop_token closing() const { return closing_.get_token(); }

  // Whether threads were at work when this process was forked from their own.
  // They may have left any lock of the loader held.
  bool LostThreads() const { return process_.forked() && running_ > 0; }

 private:
  int64_t range_ = 0;
  ForkDetector process_;  // Of the newest range.
  std::stop_source closing_;
  std::atomic<bool> closed_ = false;
  std::atomic<int> running_ = 0;
};

}  // namespace shapeline::internal
