// What the command keeps in a run's files beside the weights.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "shapeline/recipes/recipe.h"

namespace shapeline::cli {

using Metadata = std::map<std::string, std::string>;

Metadata ToMetadata(const recipes::Recipe& recipe,
                    const recipes::Settings& settings);

// Refuses what another recipe, or a later release's, has saved.
absl::StatusOr<recipes::Settings> SettingsFrom(const Metadata& metadata,
                                               const recipes::Recipe& recipe);

}  // namespace shapeline::cli
