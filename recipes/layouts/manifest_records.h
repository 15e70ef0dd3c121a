// Making records of those rows of a manifest that belong to one split.
#pragma once

#include "absl/status/statusor.h"
#include "shapeline/recipes/layouts/manifest_rows.h"

namespace shapeline::recipes {

// A manifest's rows that belong to the part.
struct PartRows {
  Reading reading;
  Strings files = {};
  Strings keys = {};
  Strings values = {};
};

// `rows` have been through FindFilesOfRows.
absl::StatusOr<PartRows> RowsOfPart(const CorpusPart& part,
                                    const ManifestFields& fields,
                                    const FileIndex& index,
                                    const Manifest& manifest,
                                    const ManifestRows& rows);

// The records of rows with an offset. A file may have many rows, so they cannot
// be joined with the files by key.
Dataset SegmentsOfPart(const CorpusPart& part, const ManifestFields& fields,
                       const FileIndex& index, const Manifest& manifest,
                       const ManifestRows& rows);

}  // namespace shapeline::recipes
