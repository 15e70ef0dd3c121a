// Layouts in which a file's path gives its class. Their records have the path
// in `field`, and a "label".
#pragma once

#include <string>

#include "absl/status/status.h"
#include "shapeline/recipes/layouts/layout.h"

namespace shapeline::recipes {

// One folder for each class.
Layout ClassFolders(const std::string& field);

// LABEL_anything, or what --label-pattern finds.
Layout ClassesInNames(const std::string& field);

absl::Status CheckLabelPattern(const std::string& pattern);

}  // namespace shapeline::recipes
