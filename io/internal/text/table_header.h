#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "shapeline/io/internal/text/cell_splitter.h"
#include "shapeline/io/internal/text/manifest_rows.h"

namespace shapeline::internal {

// How a table's cells are separated, and which hold the declared columns.
struct TableHeader {
  Dialect dialect;
  std::vector<std::string> names;
  ColumnPlaces columns;
  int64_t line = 0;
};

// Looks from the reader's current line on, and leaves it at the header.
absl::StatusOr<TableHeader> FindHeader(LineReader& lines,
                                       const ReadManifestOptions& options,
                                       Counts& counts);

// For a file that has none.
TableHeader DeclaredHeader(const ReadManifestOptions& options,
                           std::string_view first_line);

}  // namespace shapeline::internal
