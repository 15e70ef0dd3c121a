#pragma once

#include <optional>
#include <string>

#include "shapeline/io/internal/facts/header_facts.h"

namespace shapeline::internal {

// Tries each decoder on the file, and checks it as Open would. It gives nothing
// for an .npy file that cannot be read, which is no file for DecodeRaw either.
// An error is one that would end a run, or a file that cannot be opened.
absl::StatusOr<std::optional<HeaderFacts>> ReadFacts(const std::string& path);

}  // namespace shapeline::internal
