// Windows, runs, the readers beside libsndfile and libpng, and wider vector
// instructions must never change a batch. Tests turn them off to show that.
#pragma once

#include <atomic>

namespace shapeline::internal {

// While one exists, all threads do without them.
class WithoutShortCuts {
 public:
  WithoutShortCuts() { ++instances; }
  WithoutShortCuts(const WithoutShortCuts&) = delete;
  WithoutShortCuts& operator=(const WithoutShortCuts&) = delete;
  ~WithoutShortCuts() { --instances; }

  static bool Active() { return instances.load(std::memory_order_relaxed) > 0; }

 private:
  static inline std::atomic<int> instances = 0;
};

inline bool ShortCutsAllowed() { return !WithoutShortCuts::Active(); }

}  // namespace shapeline::internal
