#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "shapeline/base/fork.h"
#include "shapeline/pipeline/internal/plan/batch_data.h"

namespace shapeline::internal {

// Batches whose memory returns here when their last handle goes. Thread-safe.
class BatchPool : public std::enable_shared_from_this<BatchPool> {
 public:
  explicit BatchPool(size_t capacity) : capacity_(capacity) {}

  std::shared_ptr<BatchData> Take();

  // If so, it takes no batch back, and must give none.
  bool forked() const { return process_.forked(); }

 private:
  const size_t capacity_;
  const ForkDetector process_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<BatchData>> idle_;
};

}  // namespace shapeline::internal
