#pragma once

#include <string>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/vocabulary.h"

namespace shapeline {

// Writes Vocabulary::Serialize, and replaces the file whole or not at all.
absl::Status SaveVocabulary(const std::string& path,
                            const Vocabulary& vocabulary);

// The error names the file and the line.
absl::StatusOr<Vocabulary> LoadVocabulary(const std::string& path);

}  // namespace shapeline
