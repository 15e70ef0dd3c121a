#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/batch.h"
#include "shapeline/train/internal/backend/async_uploader.h"
#include "shapeline/train/internal/step/pass.h"

namespace shapeline::nn::internal {

// Room on a device for the float inputs of two batches: that of this step, and
// the next one, which is uploaded meanwhile.
class Staging {
 public:
  // The floats that it holds if this batch is the largest.
  static int64_t SizeFor(const Computation& computation,
                         const BatchLayout& batch);

  // Requires a back end with device memory. `next` may be null.
  absl::StatusOr<StagedInputs> Advance(const Computation& computation,
                                       const Batch& batch, const Batch* next);

 private:
  struct Slot {
    // Held so that no other batch gets its memory, by which it is known.
    std::optional<Batch> batch;
    StagedInputs inputs;
    std::unique_ptr<AsyncUploader> uploader;
  };

  void StartUpload(const Computation& computation, const Batch& batch,
                   int index);

  Buffer memory_;  // A half for each slot, which it must outlive.
  std::array<Slot, 2> slots_;
  int ahead_ = 0;  // The slot of the next batch.
};

}  // namespace shapeline::nn::internal
