#pragma once

#include <atomic>
#include <memory>

#include "shapeline/base/fork.h"

namespace shapeline::internal::http {

// A T for each process, made on first use by any thread. The child of a fork()
// leaks its parent's, whose threads, locks and connections it must not touch.
template <typename T>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() {
    if (IsOurs(owned_)) delete owned_.load();
  }

  T& get() {
    Owned* owned = owned_;
    if (IsOurs(owned)) return owned->value;
    auto fresh = std::make_unique<Owned>();
    return owned_.compare_exchange_strong(owned, fresh.get())
               ? fresh.release()->value
               : owned->value;
  }

 private:
  struct Owned {
    T value;
    ForkDetector process;
  };

  static bool IsOurs(const Owned* owned) {
    return owned != nullptr && !owned->process.forked();
  }

  std::atomic<Owned*> owned_ = nullptr;
};

}  // namespace shapeline::internal::http
