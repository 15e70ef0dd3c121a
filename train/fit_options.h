// What Trainer::Fit takes and gives.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "shapeline/pipeline/batch_source.h"

namespace shapeline::nn {

// The result of validating the model after so many steps.
struct Validation {
  int64_t step = 0;
  // "loss", those of Evaluation::metrics, and what ValidationOptions::score
  // added.
  std::map<std::string, double> metrics = {};
};

// How far a run has come, counting what a checkpoint restored.
struct Progress {
  int64_t steps = 0;
  int64_t epochs = 0;  // Whole ones.
  double seconds = 0;
  // From 0 to 1, towards the nearest limit.
  double fraction = 0;
  // A moving average over about the last 50 steps, and the last one's own.
  double loss = 0;
  double step_loss = 0;
  // What the schedule made of the optimizer's rate in the last step.
  double rate_scale = 0;
  // The steps that a checkpoint restored.
  int64_t resumed_steps = 0;
  // Whether FitOptions::stop ended the run before its limit.
  bool stopped = false;

  // With validation: the latest result, and the best so far.
  std::optional<Validation> validation = {};
  std::optional<Validation> best = {};
  // Whether ValidationOptions::patience ended the run before its limit.
  bool stopped_early = false;
  // Whether the checkpoint was of a run that had ended, so that this call took
  // no step. Limits count the restored steps.
  bool already_finished = false;
  // All that FitOptions::warn was given, or would have been.
  std::vector<std::string> warnings = {};
};

// Fit validates if there is a `source` or a `score`. It does so before the
// first step, on the schedule, and after the last step. When the run ends, the
// trainer and model.safetensors get the weights with the best `metric`.
struct ValidationOptions {
  // Held-out data, which must outlive the call. A Loader gives its first epoch
  // each time, so that results are comparable, and is left where it was.
  BatchSource* source = nullptr;
  // The steps between validations; 0 for one after each epoch.
  int64_t every = 0;

  // The name of what decides which model is best, and whether more is better.
  // NaN is never best.
  std::string metric = "loss";
  bool maximize = false;
  // End the run after this many validations in a row without improvement; 0 for
  // never. Until the metric first improves, those whose loss has fallen do not
  // count.
  int64_t patience = 0;
  // A model is a new best only if its metric is better by more than this.
  double min_delta = 0;
  // False to end with the last weights instead of the best.
  bool keep_best = true;

  // Adds metrics of your own to those of `source`. It may call the trainer's
  // Predict and Evaluate. Every rank calls it, and rank 0's metrics count.
  std::function<absl::Status(std::map<std::string, double>& metrics)> score =
      {};
  // Called after each validation.
  std::function<void(const Progress&)> progress = {};
};

struct FitOptions {
  // The run ends at the first of these that it reaches. Give at least one.
  // Without `minutes` it is repeatable, bit for bit.
  int64_t steps = 0;
  int64_t epochs = 0;
  double minutes = 0;

  // The fraction of the run over which the rate rises from zero.
  double warm_up = 0;
  // After that, lower the rate to zero along half a cosine.
  bool cosine_decay = false;

  // Called after each step.
  std::function<void(const Progress&)> progress = {};

  // A folder, made if need be, for checkpoint.safetensors and, once the run has
  // ended, model.safetensors. A run that finds a checkpoint there goes on from
  // it, exactly as if unbroken. It needs a Loader. A second run in the folder
  // at the same time is refused.
  std::string out = {};
  // The steps between checkpoints, or 0. One is also saved every
  // `save_minutes`, at the end, and before Fit returns an error.
  int64_t save_every = 0;
  // Saved in both files, for ReadSavedModel.
  std::map<std::string, std::string> metadata = {};

  // Once this is true, Fit ends its step, saves a checkpoint if there is `out`,
  // and returns. A signal handler or another thread may set it.
  const std::atomic<bool>* stop = nullptr;

  ValidationOptions validation = {};
  // The longest time between checkpoints; 0 for no limit.
  double save_minutes = 5;
  // Resume although records were added, removed or changed; see ResumeOptions.
  bool allow_changed_data = false;
  // Called at once with what a user should know, such as that a checkpoint was
  // damaged, or has another seed than the one asked for.
  std::function<void(const std::string&)> warn = {};
};

}  // namespace shapeline::nn
