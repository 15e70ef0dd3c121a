#pragma once

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "shapeline/base/thread_pool.h"

namespace shapeline::internal {

// Calls `body` for runs of the numbers below `count`, in the caller's
// StorageScope, until one returns false. It starts on `pool`. If the calls turn
// out to wait for slow storage, it goes on with up to `most_threads`. Thread 0
// is the caller's, and `body` must not throw.
void ForEachRunOnStorage(
    ThreadPool& pool, int most_threads, int64_t count,
    absl::FunctionRef<bool(int thread, int64_t begin, int64_t end)> body);

}  // namespace shapeline::internal
