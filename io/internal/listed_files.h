// What the sources that take a pattern share.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/internal/interface/sources.h"

namespace shapeline::internal {

// The files that a pattern matches, as the stage's section of an index.
struct ListedFiles {
  // A stage may add parts of its own after these.
  enum Part : uint8_t { kText, kEnds, kLeftOutCounts, kPatternTail, kParts };

  // Below the prefix.
  StringTable paths() const {
    return {section.parts[kText], section.parts[kEnds]};
  }

  std::string prefix;
  Section section;
};

// Lists the files, or finds them in the trusted index, and counts what was left
// out. The caller keeps the section.
absl::StatusOr<ListedFiles> ListOrFindFiles(
    OpenContext& context, const std::string& pattern,
    const std::vector<std::string>& extensions);

// Renames the records, if `key` is set.
void ApplyKeyFunction(const KeyFunction& key, Records& records);

}  // namespace shapeline::internal
