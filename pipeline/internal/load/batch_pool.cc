#include "shapeline/pipeline/internal/load/batch_pool.h"

#include <utility>

namespace shapeline::internal {

std::shared_ptr<BatchData> BatchPool::Take() {
  std::unique_ptr<BatchData> batch;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    batch = std::move(idle_.back());
    idle_.pop_back();
  }
  if (batch == nullptr) batch = std::make_unique<BatchData>();
  return {batch.release(), [weak = weak_from_this()](BatchData* released) {
            std::unique_ptr<BatchData> owned(released);
            const std::shared_ptr<BatchPool> pool = weak.lock();
            if (pool == nullptr || pool->forked()) return;
            owned->epoch.reset();
            owned->step_plan.reset();
            const std::lock_guard lock(pool->mutex_);
            if (pool->idle_.size() < pool->capacity_) {
              pool->idle_.push_back(std::move(owned));
            }
          }};
}

}  // namespace shapeline::internal
