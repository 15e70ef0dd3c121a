// What the command keeps in a run's files beside the weights.
#pragma once

#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "shapeline/cli/commands.h"
#include "shapeline/recipes/recipe.h"

namespace shapeline::cli {

using Metadata = std::map<std::string, std::string>;

// `settings` are those that the recipe has made of the flags and the data.
Metadata ToMetadata(const Flags& flags, const recipes::Settings& settings);

// A sentence that says how the recipe, or the flags that shape the data and the
// model, differ from those of a saved run. It is empty if none does.
std::string DescribeChangedFlags(const Metadata& saved, const Metadata& now);

// Refuses what another recipe, or a later release's, has saved.
absl::StatusOr<recipes::Settings> SettingsFrom(const Metadata& metadata,
                                               const recipes::Recipe& recipe);

}  // namespace shapeline::cli
