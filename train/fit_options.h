// What Trainer::Fit takes and gives.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace shapeline::nn {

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
  // it, exactly as if unbroken. It needs a Loader.
  std::string out = {};
  // The steps between checkpoints; 0 for one at the end alone.
  int64_t save_every = 0;
  // Saved in both files, for ReadSavedModel.
  std::map<std::string, std::string> metadata = {};

  // Once this is true, Fit ends its step, saves a checkpoint if there is `out`,
  // and returns. A signal handler or another thread may set it.
  const std::atomic<bool>* stop = nullptr;
};

}  // namespace shapeline::nn
