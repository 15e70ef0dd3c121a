// Which of a recipe's layouts a part of a corpus has.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/recipes/layouts/layout.h"

namespace shapeline::recipes {

// The one that the options name, or else the one that fits. It refuses two that
// are plausible and disagree. Of equals, the first is taken.
absl::StatusOr<Reading> ReadTrainingPart(const CorpusPart& part,
                                         const std::vector<Layout>& layouts);

// The one that fits best, and of equals that of the training data. Requires
// that ReadTrainingPart gave that for these layouts.
absl::StatusOr<Reading> ReadTestPart(const CorpusPart& part,
                                     const std::vector<Layout>& layouts);

}  // namespace shapeline::recipes
