// The subcommands. Each prints its results, and returns what --json prints.
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "shapeline/recipes/recipe.h"

namespace shapeline::cli {

using Json = nlohmann::ordered_json;

struct Flags {
  std::string recipe = {};
  recipes::DataOptions data = {};
  std::string device = "auto";
  bool tf32 = false;
  bool json = false;
  bool allow_large = false;

  // As in nn::FitOptions.
  int64_t steps = 0;
  int64_t epochs = 0;
  double minutes = 0;
  std::string out = {};
  int64_t save_every = 0;
  int64_t memory_limit = 0;
  bool allow_changed_data = false;

  // For `train`. Each flag about validation also sets `validate`.
  bool validate = false;
  int64_t validate_every = 0;
  int64_t patience = 0;
  std::string minimize = {};
  std::string maximize = {};
  std::string init_from = {};
  std::vector<std::string> init_skip = {};
  bool single_process = false;

  // For `explain`.
  std::string html = {};

  // For `predict`.
  std::string from = {};
  recipes::Request request = {};
};

// Requires that the flags name one.
recipes::Recipe RecipeOf(const Flags& flags);

absl::StatusOr<Json> Train(const Flags& flags);
absl::StatusOr<Json> Explain(const Flags& flags);
absl::StatusOr<Json> Predict(const Flags& flags);
absl::StatusOr<Json> Doctor(const Flags& flags);

}  // namespace shapeline::cli
