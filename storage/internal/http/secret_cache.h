#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <stop_token>

#include "shapeline/base/errors.h"
#include "shapeline/storage/internal/http/per_process.h"

namespace shapeline::internal::http {

// Credentials that expire. One thread refreshes them, and the others wait.
template <typename T>
class SecretCache {
 public:
  using Value = std::shared_ptr<const T>;

  explicit SecretCache(std::function<absl::StatusOr<T>()> fetch)
      : fetch_(std::move(fetch)) {}

  // `refused` is an earlier value that a server no longer takes.
  absl::StatusOr<Value> Get(const std::stop_token& stop,
                            const Value& refused = nullptr) {
    State& state = state_.get();
    std::unique_lock lock(state.mutex);
    if (!state.fetched.wait(lock, stop, [&] { return !state.fetching; })) {
      return absl::CancelledError("the request was stopped");
    }
    if (state.value != nullptr && state.value != refused &&
        Clock::now() < state.refresh_at) {
      return state.value;
    }
    state.fetching = true;
    lock.unlock();
    absl::StatusOr<T> fresh = Guard(fetch_);
    lock.lock();
    state.fetching = false;
    state.fetched.notify_all();
    if (!fresh.ok()) return NoFaultOfRecord(fresh.status());
    state.refresh_at = RefreshTime(*fresh);
    return state.value = std::make_shared<const T>(*std::move(fresh));
  }

 private:
  using Clock = std::chrono::system_clock;

  struct State {
    std::mutex mutex;
    std::condition_variable_any fetched;
    bool fetching = false;
    Value value;
    Clock::time_point refresh_at;
  };

  static Clock::time_point RefreshTime(const T& value) {
    if constexpr (requires { value.expiration; }) {
      if (value.expiration.has_value()) {
        const Clock::time_point now = Clock::now();
        const Clock::duration left = std::max(*value.expiration, now) - now;
        return now +
               std::max<Clock::duration>({left - std::chrono::minutes(5),
                                          left / 2, std::chrono::seconds(1)});
      }
    }
    return Clock::time_point::max();
  }

  // A token file that is not found must not make a record bad.
  static absl::Status NoFaultOfRecord(const absl::Status& error) {
    const bool passes =
        absl::IsUnavailable(error) || absl::IsDeadlineExceeded(error);
    return CausedBy({passes ? error.code() : absl::StatusCode::kUnauthenticated,
                     Cat("cannot get credentials: ", error.message())},
                    error);
  }

  std::function<absl::StatusOr<T>()> fetch_;
  PerProcess<State> state_;
};

}  // namespace shapeline::internal::http
