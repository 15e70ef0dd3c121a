#include "shapeline/cli/run_metadata.h"

#include <array>
#include <utility>

#include "absl/strings/numbers.h"

namespace shapeline::cli {
namespace {

using recipes::Settings;

// Saved weights fit the features and models of the recipes of this version.
constexpr char kRecipeVersion[] = "1";

constexpr std::array kSettings = {
    std::pair{"scale", &Settings::scale},
    std::pair{"groups", &Settings::groups}, std::pair{"rate", &Settings::rate},
    std::pair{"frames_per_character", &Settings::frames_per_character}};

}  // namespace

Metadata ToMetadata(const recipes::Recipe& recipe, const Settings& settings) {
  Metadata metadata = {{"recipe", recipe.name},
                       {"recipe_version", kRecipeVersion}};
  for (const auto& [name, member] : kSettings) {
    metadata[name] = std::to_string(settings.*member);
  }
  return metadata;
}

absl::StatusOr<Settings> SettingsFrom(const Metadata& metadata,
                                      const recipes::Recipe& recipe) {
  const auto entry = [&](const char* name) {
    const auto found = metadata.find(name);
    return found == metadata.end() ? "" : found->second;
  };
  if (entry("recipe") != recipe.name) {
    return absl::FailedPreconditionError(
        "it was trained by " +
        (entry("recipe").empty() ? "another program" : entry("recipe")) +
        ", not by " + recipe.name);
  }
  if (entry("recipe_version") != kRecipeVersion) {
    return absl::FailedPreconditionError("it was trained by a later release");
  }
  Settings settings;
  for (const auto& [name, member] : kSettings) {
    if (absl::SimpleAtoi(entry(name), &(settings.*member))) continue;
    return absl::DataLossError("its \"" + std::string(name) +
                               "\" is not a number");
  }
  return settings;
}

}  // namespace shapeline::cli
