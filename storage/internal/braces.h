#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace shapeline::internal {

// The texts that a pattern with {a,b} and {000..127} stands for, as in a shell.
// Where they nest, in any order and perhaps repeated. Other braces are text.
// More than a million is an error.
absl::StatusOr<std::vector<std::string>> ExpandBraces(
    const std::string& pattern);

}  // namespace shapeline::internal
