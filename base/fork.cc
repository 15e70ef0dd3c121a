#include "shapeline/base/fork.h"

#include <pthread.h>

#include <atomic>

namespace shapeline::internal {

int ForkDetector::Forks() {
  // Unlike getpid, this costs no system call for each batch.
  static std::atomic<int> forks = 0;
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++forks; });
  return forks.load(std::memory_order_relaxed);
}

}  // namespace shapeline::internal
