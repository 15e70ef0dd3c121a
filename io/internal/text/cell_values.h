#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "shapeline/io/read_manifest.h"

namespace shapeline::internal {

DType DTypeOf(ColumnType type);

// What a CellColumn keeps for a manifest's cell. A lossy conversion is counted.
absl::StatusOr<std::string> CellValue(std::string cell,
                                      const ManifestColumn& column,
                                      bool decimal_comma, Counts& counts);

}  // namespace shapeline::internal
