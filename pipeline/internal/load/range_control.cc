#include "shapeline/pipeline/internal/load/range_control.h"

#include <algorithm>

#include "shapeline/base/thread_pool.h"

namespace shapeline::internal {

Deadline DeadlineAfter(std::chrono::nanoseconds timeout) {
  // A clock would overflow on nanoseconds::max().
  if (timeout > std::chrono::years(100)) return std::nullopt;
  return std::chrono::steady_clock::now() +
         std::max(timeout, std::chrono::nanoseconds(0));
}

RangeControl::Running::Running(RangeControl& control) : control_(control) {
  ++control_.running_;
}

RangeControl::Running::~Running() {
  if (--control_.running_ == 0 && control_.closed_)
    control_.running_.notify_all();
}

int64_t RangeControl::NextRange() {
  if (process_.forked() && !LostThreads()) process_ = {};
  return ++range_;
}

absl::Status RangeControl::Check(int64_t range) const {
  if (closed_) return absl::CancelledError("the loader has been closed");
  if (process_.forked()) {
    return absl::FailedPreconditionError(
        "this process was forked in mid-epoch, and has none of the loader's "
        "threads; Open the dataset again here, or fork between epochs");
  }
  if (range != range_) {
    return absl::FailedPreconditionError(
        "this range was ended by a later NextEpoch or Resume");
  }
  return absl::OkStatus();
}

void RangeControl::Close() {
  closed_ = true;
  if (process_.forked()) return;
  closing_.request_stop();
  if (ThreadPool::Current() != nullptr) return;  // It would wait for itself.
  for (int running = running_; running > 0; running = running_) {
    running_.wait(running);
  }
}

}  // namespace shapeline::internal
