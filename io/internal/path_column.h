#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "shapeline/pipeline/internal/interface/sources.h"

namespace shapeline::internal {

// A string field of paths that are put together as they are needed.
ColumnPtr PathColumn(std::function<void(int64_t id, std::string& path)> assign);

}  // namespace shapeline::internal
