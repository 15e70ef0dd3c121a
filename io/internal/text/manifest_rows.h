// The formats of a manifest. Each turns lines into rows of text.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "shapeline/io/internal/text/line_reader.h"
#include "shapeline/io/read_manifest.h"

namespace shapeline::internal {

inline constexpr char kEmptyRows[] = "empty rows left out";

struct ManifestRow {
  int64_t line = 0;
  // One for each declared column. Those that the row lacks are empty.
  std::vector<std::string> cells = {};
  absl::Status fault = {};
};

struct RowReading {
  // At the first line that is not blank.
  LineReader& lines;
  const ReadManifestOptions& options;
  Counts& counts;
  absl::FunctionRef<void(ManifestRow&)> take;
};

// An error is one of the whole file.
absl::Status ReadDelimitedRows(const RowReading& reading);
absl::Status ReadJsonRows(const RowReading& reading);
// For a file that is one list of objects.
absl::Status ReadJsonList(const RowReading& reading);

// Equal for names that differ only in letter case, Unicode form, or spaces and
// hyphens for underscores.
std::string LooseName(const std::string& name);

// Which of some names each declared column has.
struct ColumnPlaces {
  // A name that is spelled just so wins over those of the same LooseName.
  ColumnPlaces(const std::vector<ManifestColumn>& columns,
               const std::vector<std::string>& names);

  std::vector<int64_t> places;  // -1 for one that is missing.
  int64_t found = 0;
  // Names a column that is there twice, or missing without a default.
  absl::Status fault;
};

}  // namespace shapeline::internal
