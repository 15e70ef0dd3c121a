#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "shapeline/base/fork.h"
#include "shapeline/pipeline/batch_source.h"
#include "shapeline/pipeline/internal/load/loader_core.h"
#include "shapeline/pipeline/internal/load/prefetcher.h"

namespace shapeline::internal {

// The consumer's side of one range of a Loader's batches.
class EpochReader {
 public:
  explicit EpochReader(std::shared_ptr<LoaderCore> core);

  Epoch::Item Next();

  // Whether Next would return at once.
  bool Wait(const Deadline& deadline);

  // Waits for the next batch, and leaves it there. Nothing for an error or the
  // end.
  std::optional<Batch> Peek();

 private:
  absl::Status Start();
  std::shared_ptr<ReadAhead> TakeReadAhead();
  void LeaveReadAhead();
  absl::Status Check() const;
  absl::StatusOr<Batch> Deliver(LoadedStep step);

  std::shared_ptr<LoaderCore> core_;
  int64_t range_;
  std::shared_ptr<const EpochPlan> plan_;
  ProcessLocal<Prefetcher> prefetcher_;
  std::optional<LoadedStep> next_;
  int64_t steps_left_ = 0;
  absl::Status started_;
};

}  // namespace shapeline::internal
