// A corpus's classes and counts.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "shapeline/recipes/layouts/layout.h"

namespace shapeline::recipes {

// Makes one class of labels that differ only in their Unicode form. `test` may
// be null.
void UnifySpellings(Reading& train, Reading* test);

absl::Status CheckTwoClasses(const Reading& train, const std::string& data);

// For the first few classes that differ from another only in case or
// punctuation.
Strings WarningsOfLookalikes(const std::vector<Understanding::Class>& classes);

// Fills in each part's count and example, and the classes. All fields of the
// records must be strings.
absl::Status CountRecords(const DatasetSplit& records,
                          const LoaderOptions& options,
                          Understanding& understanding);

}  // namespace shapeline::recipes
