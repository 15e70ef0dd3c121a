#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "shapeline/io/read_manifest.h"

namespace shapeline::internal {

DType DTypeOf(ColumnType type);
bool IsList(ColumnType type);

// Whether `value`, printed with as many digits as `number` has, gives it back.
bool KeepsDigits(std::string_view number, float value);

// A finite number. One whose digits an f32 does not keep is counted.
absl::StatusOr<float> ParseNumber(std::string_view cell, bool decimal_comma,
                                  Counts& counts);

// What a CellColumn keeps for a manifest's cell. A lossy conversion is counted.
absl::StatusOr<std::string> CellValue(std::string cell,
                                      const ManifestColumn& column,
                                      bool decimal_comma, Counts& counts);

}  // namespace shapeline::internal
