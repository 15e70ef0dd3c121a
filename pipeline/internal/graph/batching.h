// What the stages that batch have in common.
#pragma once

#include <cstdint>
#include <string>

#include "shapeline/pipeline/internal/records/order.h"
#include "shapeline/pipeline/internal/records/schedule.h"
#include "shapeline/pipeline/stage_options.h"

namespace shapeline::internal {

// Puts `rows` before the axes of every field.
void AddRowAxis(Spec& spec, const Axis& rows);

// The spec rule of Batch.
absl::Status BatchSpec(Spec& spec, int64_t size, Remainder remainder);

// Runs of `size` records of the order.
Batching FixedBatching(std::string stage, OrderPtr order, int64_t size,
                       Remainder remainder);

}  // namespace shapeline::internal
