// Reading a manifest's rows, and finding the files that they name.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/recipes/layouts/file_index.h"
#include "shapeline/recipes/layouts/manifest_search.h"

namespace shapeline::recipes {

// A manifest's rows that are not bad.
struct ManifestRows {
  Strings cells;
  Strings values;
  // Below the listing's root, or empty.
  Strings files = {};
  // Empty, or one for each row.
  std::vector<SplitName> splits = {};
  // Whether the cells are paths from the manifest's folder, just as they stand.
  bool literal = true;
  // Whether ReadManifest has no bad row or anything else to report.
  bool clean = true;
  // Empty, or which row has an offset, for a message.
  std::string with_offset = {};
};

absl::StatusOr<ManifestRows> ReadManifestRows(const CorpusPart& part,
                                              const ManifestFields& fields,
                                              const Manifest& manifest,
                                              const LoaderOptions& loader);

// Fills in `files` and `literal`, and says whether any file is there. All rows
// are read one way, so that a file of the same name elsewhere never stands in
// for one that is missing.
bool FindFilesOfRows(const CorpusPart& part, const FileIndex& index,
                     const Manifest& manifest, ManifestRows& rows);

}  // namespace shapeline::recipes
