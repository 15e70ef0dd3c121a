// Scoring a job's model on data that it was not trained on.
#pragma once

#include <optional>

#include "absl/status/statusor.h"
#include "shapeline/cli/commands.h"
#include "shapeline/cli/job.h"

namespace shapeline::cli {

// A recipe's own metrics are no sums, so rank 0 takes them on all records. Each
// call reads the same epoch.
class RecipeScorer {
 public:
  // The references must outlive it.
  RecipeScorer(const Flags& flags, const nn::Communicator& world, Job& job,
               Dataset data);

  absl::Status AddTo(recipes::Metrics& metrics);

 private:
  const Flags& flags_;
  const int rank_;
  Job& job_;
  Dataset data_;
  std::optional<Loader> whole_;
};

// The metrics of the test data and of its controls, with the loss.
absl::StatusOr<nn::Evaluation> EvaluateTestData(const Flags& flags,
                                                const nn::Communicator& world,
                                                Job& job);

// What --validation names, read as the recipe would read --test.
struct ValidationData {
  Dataset data;
  Loader loader;
};
absl::StatusOr<ValidationData> OpenValidationData(const Flags& flags,
                                                  const nn::Communicator& world,
                                                  const Job& job);

}  // namespace shapeline::cli
