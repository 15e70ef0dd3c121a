// The helpers for statuses and messages, under the trainer's namespace.
#pragma once

#include "shapeline/base/errors.h"  // IWYU pragma: export
#include "shapeline/pipeline/internal/interface/trainer.h"

namespace shapeline::nn::internal {

using shapeline::internal::BadData;
using shapeline::internal::Cat;
using shapeline::internal::Guard;
using shapeline::internal::Invalid;
using shapeline::internal::Join;
using shapeline::internal::Label;
using shapeline::internal::Quote;
using shapeline::internal::WithContext;

// Whether the machine or the moment is the cause. The same record may work on
// another rank or in another run, so it must never be skipped for this.
inline bool IsTransient(const absl::Status& status) {
  return absl::IsResourceExhausted(status) ||
         absl::IsDeadlineExceeded(status) || absl::IsUnavailable(status) ||
         absl::IsCancelled(status);
}

}  // namespace shapeline::nn::internal
