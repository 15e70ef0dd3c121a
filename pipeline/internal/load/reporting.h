#pragma once

#include <cstdint>
#include <string_view>

#include "shapeline/pipeline/internal/plan/batch_data.h"
#include "shapeline/pipeline/report.h"

namespace shapeline::internal {

// Adds a batch's rows and padding to `report`.
void AddToReport(const BatchData& batch, Report& report);

// Adds to the count with this stage and wording.
void AddCount(Report& report, std::string_view stage, std::string_view what,
              int64_t count);

}  // namespace shapeline::internal
