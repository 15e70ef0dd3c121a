// A batch's fields in another framework, with no copy. In LibTorch:
//
//   absl::StatusOr<DlpackPtr> mel = ToDlpack(batch, "mel");
//   if (!mel.ok()) return mel.status();
//   at::Tensor tensor = at::fromDLPack(mel->release());
//
// Each export keeps the whole batch alive until its deleter runs, which may be
// on any thread. Its memory is the batch's, so never write to it.
#pragma once

#include <memory>
#include <string_view>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/batch.h"

// From dlpack.h, of which frameworks bring their own copy.
struct DLManagedTensor;

namespace shapeline {

struct DlpackDeleter {
  void operator()(DLManagedTensor* tensor) const;
};
using DlpackPtr = std::unique_ptr<DLManagedTensor, DlpackDeleter>;

// The field's values, with their padding. DLPack has no type for strings, and
// its type for bool needs a consumer of DLPack 0.8 or later.
absl::StatusOr<DlpackPtr> ToDlpack(const Batch& batch, std::string_view field);

// Batch::lengths as i64[rows], and Batch::weights as f32[rows].
absl::StatusOr<DlpackPtr> LengthsToDlpack(const Batch& batch,
                                          std::string_view field);
DlpackPtr WeightsToDlpack(const Batch& batch);

}  // namespace shapeline
