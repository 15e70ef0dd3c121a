#pragma once

#include <cstdint>
#include <string>

#include "shapeline/pipeline/internal/records/order.h"
#include "shapeline/pipeline/internal/records/schedule.h"
#include "shapeline/pipeline/stage_options.h"

namespace shapeline::internal {

// Runs of `size` records of the order.
Batching FixedBatching(std::string stage, OrderPtr order, int64_t size,
                       Remainder remainder);

}  // namespace shapeline::internal
