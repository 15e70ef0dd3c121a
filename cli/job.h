#pragma once

#include <map>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/cli/commands.h"
#include "shapeline/recipes/recipe.h"

namespace shapeline::cli {

// A recipe on a user's data: opened, checked, and ready for step 1.
struct Job {
  recipes::Recipe recipe;
  recipes::Data data;
  Loader train;
  Loader test;
  std::map<std::string, Loader> controls;
  nn::Model model;
  nn::Device device;
  nn::Trainer trainer;
  // For whatever else reads the corpus.
  StorageOptions storage;
};

// Prints what it made of the corpus as soon as it knows. Requires that the
// flags name a recipe.
absl::StatusOr<Job> OpenJob(const Flags& flags,
                            const nn::Communicator& world = {});

// The error of each bad record so far. One that both parts have met counts
// once.
std::vector<std::string> Skipped(const Job& job);

// Training stops at the first record that fails to load or has bad values. For
// such an error this reads all records, so that its --skip-bad is enough.
absl::Status WithAllBadRecords(const absl::Status& error, const Flags& flags,
                               const Job& job);

// Every stage of the training data, and every layer, with its spec.
void PrintGraphs(const Job& job, std::ostream& out);

// What the two loaders and the trainer have dropped, converted or skipped so
// far: for each that has, a title and some lines.
std::vector<std::pair<std::string, std::vector<std::string>>> Omissions(
    const Job& job);
void PrintOmissions(const Job& job, std::ostream& out);

// What the listing and the two loaders have asked of storage so far, on this
// rank: a heading and a line for each.
std::vector<std::pair<std::string, std::string>> StorageFacts(const Job& job);
void PrintStorage(const Job& job, std::ostream& out);
Json StorageJson(const Job& job);

}  // namespace shapeline::cli
