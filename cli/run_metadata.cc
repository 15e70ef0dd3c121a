#include "shapeline/cli/run_metadata.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "shapeline/recipes/layouts/names.h"
#include "shapeline/storage/byte_source.h"

namespace shapeline::cli {
namespace {

using recipes::Settings;

// Saved weights fit the features and models of the recipes of this version.
constexpr char kRecipeVersion[] = "1";

constexpr std::array kSettings = {
    std::pair{"scale", &Settings::scale},
    std::pair{"groups", &Settings::groups}, std::pair{"rate", &Settings::rate},
    std::pair{"frames_per_character", &Settings::frames_per_character}};

std::string EntryOf(const Metadata& metadata, const char* name) {
  const auto found = metadata.find(name);
  return found == metadata.end() ? "" : found->second;
}

// Models get shared, so they do not keep their user's folders.
std::string LastPartOfPath(const std::string& path) {
  const std::filesystem::path plain = WithoutSecrets(path);
  return plain.has_filename() ? plain.filename()
                              : plain.parent_path().filename();
}

// A line for each flag that shapes the data, for messages alone.
std::string DataFlagLines(const Flags& flags) {
  const recipes::DataOptions& data = flags.data;
  const recipes::CorpusOptions& corpus = data.corpus;
  const bool texts =
      std::ranges::count(RecipeOf(flags).options, "--text-column") > 0;
  const std::pair<const char*, std::string> values[] = {
      {"--test", LastPartOfPath(data.test)},
      {"--split", corpus.split},
      {"--layout", corpus.layout},
      {"--label-pattern", corpus.label_pattern},
      {"--manifest", LastPartOfPath(corpus.manifest)},
      {"--file-column", corpus.file_column},
      {texts ? "--text-column" : "--label-column", corpus.label_column},
      {"--tokenizer", LastPartOfPath(data.tokenizer)}};
  std::string lines = data.normalize_text ? "--normalize-text\n" : "";
  for (const auto& [flag, value] : values) {
    if (!value.empty())
      absl::StrAppend(&lines, flag, " ", recipes::Quoted(value), "\n");
  }
  return lines;
}

// The flags that `one` has and `other` lacks. Earlier releases saved only the
// settings.
std::vector<std::string> FlagsOnlyIn(const Metadata& one,
                                     const Metadata& other) {
  std::vector<std::string> only;
  if (one.contains("flags") && other.contains("flags")) {
    only = absl::StrSplit(one.at("flags"), '\n', absl::SkipEmpty());
    const std::vector<std::string> theirs =
        absl::StrSplit(other.at("flags"), '\n');
    std::erase_if(only, [&](const std::string& flag) {
      return std::ranges::count(theirs, flag) > 0;
    });
  }
  for (const char* name : {"scale", "groups"}) {
    if (EntryOf(one, name) != EntryOf(other, name))
      only.push_back(absl::StrCat("--", name, " ", EntryOf(one, name)));
  }
  return only;
}

}  // namespace

Metadata ToMetadata(const Flags& flags, const Settings& settings) {
  Metadata metadata = {{"recipe", flags.recipe},
                       {"recipe_version", kRecipeVersion},
                       {"flags", DataFlagLines(flags)}};
  for (const auto& [name, member] : kSettings) {
    metadata[name] = std::to_string(settings.*member);
  }
  return metadata;
}

std::string DescribeChangedFlags(const Metadata& saved, const Metadata& now) {
  const std::string recipe = EntryOf(saved, "recipe");
  if (recipe.empty()) return "The run was started by another program.";
  if (recipe != EntryOf(now, "recipe"))
    return "The run was started with the recipe " + recipe + ".";
  const std::string before = absl::StrJoin(FlagsOnlyIn(saved, now), " ");
  const std::string after = absl::StrJoin(FlagsOnlyIn(now, saved), " ");
  if (before.empty())
    return after.empty() ? "" : "The run was started without " + after + ".";
  return absl::StrCat("The run was started with ", before,
                      ", but this command ",
                      after.empty() ? "lacks that" : "has " + after, ".");
}

absl::StatusOr<Settings> SettingsFrom(const Metadata& metadata,
                                      const recipes::Recipe& recipe) {
  const auto entry = [&](const char* name) { return EntryOf(metadata, name); };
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
