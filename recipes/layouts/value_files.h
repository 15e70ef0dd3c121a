// Labels and texts in a small file beside each record's, as WebDataset has
// them.
#pragma once

#include <string>

#include "shapeline/recipes/layouts/layout.h"
#include "shapeline/recipes/layouts/manifest_columns.h"

namespace shapeline::recipes {

// "1.cls" holds the label of "1.wav", which goes into `field`.
Layout WithClassFiles(const std::string& field);

// A key of the object in "1.json" gives the label or text of "1.wav". If there
// is no such file, the error has no message.
absl::StatusOr<Reading> ReadJsonFiles(const CorpusPart& part,
                                      const ManifestFields& fields);

}  // namespace shapeline::recipes
