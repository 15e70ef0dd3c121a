#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "shapeline/pipeline/batch_source.h"
#include "shapeline/pipeline/loader_state.h"

namespace shapeline {
namespace internal {
struct LoaderAccess;
struct LoaderCore;
}  // namespace internal

struct ResumeOptions {
  // Go on from the same epoch and count although keys or extents have changed.
  // That epoch may then repeat some records and miss others.
  bool allow_changed_data = false;
};

// An opened Dataset. It plans each epoch from extents alone, and loads its
// batches ahead on a pool of threads:
//
//   for (const absl::StatusOr<Batch>& batch : loader.NextEpoch()) {
//     if (!batch.ok()) return batch.status();
//     ...
//   }
//
// An epoch is one list of batches for any number of ranks. In each step rank r
// takes the r-th batch that is left, or filler if there is none.
//
// The child of a fork() may use a loader that had no range in use at the time.
// Otherwise NextEpoch gives it an error.
class Loader final : public BatchSource {
 public:
  explicit Loader(std::shared_ptr<internal::LoaderCore> core);

  // The dataset's spec, with the data's own bounds.
  const Spec& spec() const override;
  Epoch NextEpoch() override;
  Report report() const override;

  // Exactly how many batches each rank gets from a whole epoch.
  int64_t steps(int64_t epoch = 0) const;

  // Exactly how many batches NextEpoch() will give.
  int64_t steps_left() const;

  // This rank's batch for a step of a whole epoch, without loading it.
  absl::StatusOr<BatchLayout> Plan(int64_t epoch, int64_t step) const;

  // The position after the last batch that was delivered.
  LoaderState state() const;

  // Moves to `state` and takes its seed, loading nothing. A state from another
  // graph or other data is refused, saying which.
  absl::Status Resume(const LoaderState& state,
                      const ResumeOptions& options = {});

  // Writes, atomically, the file for LoaderOptions::trusted_index.
  absl::Status SaveIndex(const std::string& path) const;

  // Stops loading for good. Unlike the other methods, it may be called from any
  // thread at any time. Every range, even one that is waiting, then gives
  // kCancelled; state() and the batches that were delivered stay valid. It
  // waits for the records that are loading, unless a stage's function calls it.
  void Close();

 private:
  friend struct internal::LoaderAccess;

  std::shared_ptr<internal::LoaderCore> core_;
};

}  // namespace shapeline
