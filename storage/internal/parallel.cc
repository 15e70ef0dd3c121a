#include "shapeline/storage/internal/parallel.h"

#include <algorithm>
#include <atomic>

#include "shapeline/storage/internal/storage.h"

namespace shapeline::internal {

void ForEachRunOnStorage(ThreadPool& pool, int most_threads, int64_t count,
                         absl::FunctionRef<bool(int, int64_t, int64_t)> body) {
  const StorageScope& outer = *StorageScope::Current();
  const Client& client = outer.storage()->client();
  std::atomic<int64_t> next = 0;
  std::atomic<bool> stopped = false;
  const auto run_on = [&](ThreadPool& threads, bool may_widen) {
    const int64_t longest =
        std::clamp<int64_t>(count / 64 / threads.threads(), 1, 4096);
    std::atomic<bool> widen = false;
    const int64_t tasks = std::min<int64_t>(threads.threads(), count - next);
    threads.ForEach(tasks, [&](int64_t, int thread) {
      const StorageScope scope(outer.storage(), outer.stop());
      // Short runs come first, so that slow storage is noticed soon.
      for (int64_t run = 1; !stopped && !widen;
           run = std::min(2 * run, longest)) {
        const int64_t begin = next.fetch_add(run);
        if (begin >= count) return;
        if (!body(thread, begin, std::min(begin + run, count))) stopped = true;
        if (may_widen && scope.requests > 0 && client.slow()) widen = true;
      }
    });
  };
  run_on(pool, most_threads > pool.threads());
  if (stopped || next >= count) return;
  ThreadPool wide(static_cast<int>(std::min<int64_t>(
      std::clamp(client.concurrency(), pool.threads(), most_threads),
      count - next)));
  run_on(wide, false);
}

}  // namespace shapeline::internal
