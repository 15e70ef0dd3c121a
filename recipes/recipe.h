// A recipe is a whole job, from a folder to a model, written on the public API.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/pipeline/dataset.h"
#include "shapeline/train/trainer.h"

namespace shapeline::recipes {

struct DataOptions {
  std::string data = {};
  // Empty to hold out a stable tenth of `data`.
  std::string test = {};
  // For whatever a recipe reads first, such as its labels.
  LoaderOptions loader = {};
};

// Both are batched, and fit the same model.
struct Data {
  Dataset train;
  Dataset test;
};

struct Recipe {
  std::string name;
  std::string summary;

  absl::StatusOr<Data> (*make_data)(const DataOptions& options);
  nn::Model (*make_model)(const Spec& spec);

  nn::TrainerOptions trainer;
  // The schedule, without limits.
  nn::FitOptions fit;
  // With no limit given, training takes the longer of these two.
  int64_t default_epochs;
  int64_t default_steps;
};

// Audio clips to a class. The data is one folder for each class, or files named
// LABEL_anything. Batches hold "mel" and "label".
Recipe Classify();

inline std::vector<Recipe> AllRecipes() { return {Classify()}; }

}  // namespace shapeline::recipes
