// Windows, runs, the readers beside libsndfile and libpng, and wider vector
// instructions must never change a batch. Tests turn them off to show that.
#pragma once

#include <atomic>

namespace shapeline::internal {

// While one exists, all threads do without them.
class WithoutFastPaths {
 public:
  WithoutFastPaths() { ++instances; }
  WithoutFastPaths(const WithoutFastPaths&) = delete;
  WithoutFastPaths& operator=(const WithoutFastPaths&) = delete;
  ~WithoutFastPaths() { --instances; }

  static bool Active() { return instances.load(std::memory_order_relaxed) > 0; }

 private:
  static inline std::atomic<int> instances = 0;
};

inline bool FastPathsEnabled() { return !WithoutFastPaths::Active(); }

}  // namespace shapeline::internal
