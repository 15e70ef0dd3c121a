#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/internal/interface/trainer.h"
#include "shapeline/train/internal/step/parameters.h"
#include "shapeline/train/internal/step/skip_list.h"
#include "shapeline/train/internal/step/trainer_config.h"

namespace shapeline::nn::internal {

// The checks before step 1, which plan an epoch's steps without running them.
class Preflight {
 public:
  // The references must outlive it.
  Preflight(const TrainerConfig& config, const Parameters& parameters,
            SkipList& skips)
      : config_(config), parameters_(parameters), skips_(skips) {}

  // These are as in Trainer.
  absl::Status Check(const Loader& loader, bool training);
  absl::StatusOr<int64_t> PeakBytes(const Loader& loader, int64_t epoch) const;

 private:
  struct DryRun {
    int64_t peak_bytes = 0;
    std::vector<BadRecord> bad_records = {};
  };

  absl::StatusOr<DryRun> DryRunEpoch(
      const Computation& computation, const Loader& loader, int64_t epoch,
      shapeline::internal::PreviewLengths lengths) const;

  const TrainerConfig& config_;
  const Parameters& parameters_;
  SkipList& skips_;
  std::optional<LoaderState> last_checked_;  // For training.
};

}  // namespace shapeline::nn::internal
