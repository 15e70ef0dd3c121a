// A model's values as a user's code sees them: on the host, a tensor for each
// row, and without padding.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/pipeline/tensor.h"
#include "shapeline/train/internal/backend/backend.h"

namespace shapeline::nn::internal {

using HostRows = std::vector<Tensor>;

// f32 zeros in the shape of each row of a value.
HostRows ZeroRowsLike(const FieldSpec& spec, const Extents& extents);

// Ids become i32.
absl::StatusOr<HostRows> DownloadRows(Backend& backend, const FieldSpec& spec,
                                      const Extents& extents, ConstFloats from);

// The reverse, with zeros in the padding.
std::vector<float> Padded(const HostRows& rows, const Extents& extents);

absl::Status AddOnDevice(Backend& backend, const std::vector<float>& values,
                         Floats to);

// Rows are cut into this many parts, whatever the threads, so that sums over a
// part repeat bit for bit.
inline constexpr int64_t kHostParts = 16;

// Calls `body` for each real row, in order within a part. The result is the
// first row's exception, if any.
absl::Status ForEachRealRow(
    Backend& backend, absl::Span<const float> row_weights,
    absl::FunctionRef<void(int64_t part, int64_t row)> body);

}  // namespace shapeline::nn::internal
