// The spec rules that the stages which batch have in common.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/internal/graph/padding_spec.h"
#include "shapeline/pipeline/spec.h"
#include "shapeline/pipeline/stage_options.h"

namespace shapeline::internal {

// Puts `rows` before the axes of every field.
void AddRowAxis(Spec& spec, const Axis& rows);

// The spec rule of Batch.
absl::StatusOr<std::vector<Mask>> BatchSpec(Spec& spec, int64_t size,
                                            const BatchOptions& options);

}  // namespace shapeline::internal
