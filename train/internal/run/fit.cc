#include "shapeline/train/internal/run/fit.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cmath>
#include <filesystem>
#include <numbers>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/persist/checkpoint.h"
#include "shapeline/train/internal/persist/model_file.h"
#include "shapeline/train/internal/run/sources.h"

namespace shapeline::nn::internal {
namespace {

using Clock = std::chrono::steady_clock;

// The span of Progress::loss.
constexpr int64_t kAveragedSteps = 50;

absl::Status CheckFitOptions(const FitOptions& options, bool has_loader) {
  if (options.steps < 0 || options.epochs < 0 || options.save_every < 0 ||
      !(options.minutes >= 0 && std::isfinite(options.minutes))) {
    return Invalid(
        ".steps, .epochs, .minutes and .save_every must be 0 or more");
  }
  const bool by_epochs_alone = options.steps == 0 && options.minutes == 0;
  if (by_epochs_alone && options.epochs == 0) {
    return Invalid("give a limit: .steps, .epochs or .minutes");
  }
  if (!(options.warm_up >= 0 && options.warm_up < 1)) {
    return Invalid(".warm_up is a fraction of the run, in [0, 1), but is ",
                   options.warm_up);
  }
  if (options.save_every > 0 && options.out.empty()) {
    return Invalid(".save_every needs .out");
  }
  if (has_loader) return absl::OkStatus();
  if (by_epochs_alone && (options.warm_up > 0 || options.cosine_decay)) {
    return Invalid(
        "the source has no step count, so a schedule needs .steps or .minutes");
  }
  if (!options.out.empty()) {
    return Invalid("the source cannot resume, so .out needs a Loader");
  }
  return absl::OkStatus();
}

double RateScale(const FitOptions& options, double fraction) {
  if (fraction < options.warm_up) return fraction / options.warm_up;
  if (!options.cosine_decay) return 1;
  const double decayed = (fraction - options.warm_up) / (1 - options.warm_up);
  return (1 + std::cos(std::numbers::pi * decayed)) / 2;
}

// What a run that was killed while it saved has left behind.
void RemovePartialFiles(const std::string& folder) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(folder, error), end;
       entry != end; entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (name.starts_with(Cat(kCheckpointName, ".part-")) ||
        name.starts_with(Cat(kModelName, ".part-"))) {
      std::filesystem::remove(entry->path(), error);
    }
  }
}

class FitLoop {
 public:
  FitLoop(TrainerCore& core, BatchSource& source, const FitOptions& options)
      : core_(core),
        source_(source),
        loader_(dynamic_cast<Loader*>(&source)),
        options_(options) {}

  absl::StatusOr<Progress> Run() {
    SL_RETURN_IF_ERROR(
        WithContext("Fit", CheckFitOptions(options_, loader_ != nullptr)));
    if (!options_.out.empty()) SL_RETURN_IF_ERROR(OpenFolder());
    if (loader_ != nullptr) {
      SL_RETURN_IF_ERROR(core_.preflight.Check(*loader_, /*training=*/true));
      SL_RETURN_IF_ERROR(ranks().ExpectSame(
          shapeline::internal::HashOf(loader_->state().Serialize(),
                                      progress().steps),
          "their loaders' seed, graph, data or position; they must see the "
          "same files and the same .out"));
    }
    SL_RETURN_IF_ERROR(SyncStopFlag());
    last_tick_ = Clock::now();
    progress().fraction = Fraction();
    while (!Ended()) SL_RETURN_IF_ERROR(TrainEpoch());
    if (!options_.out.empty()) SL_RETURN_IF_ERROR(SaveResults());
    return progress();
  }

 private:
  Ranks& ranks() const { return core_.config->ranks(); }
  Progress& progress() { return state_.progress; }

  bool Ended() { return progress().fraction >= 1 || progress().stopped; }

  // All ranks stop if one is asked to.
  absl::Status SyncStopFlag() {
    std::array requests = {options_.stop != nullptr && *options_.stop ? 1.0
                                                                      : 0.0};
    SL_RETURN_IF_ERROR(ranks().AllReduce(absl::MakeSpan(requests), "stop"));
    progress().stopped = requests[0] > 0 && Fraction() < 1;
    return absl::OkStatus();
  }

  // By rank 0's clock, so that all follow one schedule.
  absl::Status SyncElapsedTime() {
    const Clock::time_point tick = Clock::now();
    const std::chrono::duration<double> passed =
        tick - std::exchange(last_tick_, tick);
    std::array seconds = {ranks().rank() == 0 ? passed.count() : 0};
    SL_RETURN_IF_ERROR(ranks().AllReduce(absl::MakeSpan(seconds), "time"));
    progress().seconds += seconds[0];
    return absl::OkStatus();
  }

  std::string PathOf(const char* name) const {
    return std::filesystem::path(options_.out) / name;
  }
  std::string CheckpointPath() const { return PathOf(kCheckpointName); }

  absl::Status OpenFolder() {
    std::error_code error;
    std::filesystem::create_directories(options_.out, error);
    if (error) {
      return absl::ErrnoToStatus(
          error.value(), Cat("cannot make the folder ", Quote(options_.out)));
    }
    // Better found now than after the run.
    if (access(options_.out.c_str(), W_OK) != 0) {
      const int cause = errno;
      return absl::ErrnoToStatus(cause,
                                 Cat("cannot write in ", Quote(options_.out)));
    }
    if (ranks().rank() == 0) RemovePartialFiles(options_.out);
    if (std::filesystem::exists(CheckpointPath(), error)) {
      SL_ASSIGN_OR_RETURN(state_,
                          RestoreCheckpoint(CheckpointPath(), *core_.config,
                                            core_.state, *loader_));
    }
    return absl::OkStatus();
  }

  absl::Status Save() {
    return SaveCheckpoint(CheckpointPath(), *core_.config, core_.state,
                          *loader_, state_, options_.metadata);
  }

  absl::Status SaveResults() {
    SL_RETURN_IF_ERROR(Save());
    if (progress().stopped || ranks().rank() > 0) return absl::OkStatus();
    return SaveModel(PathOf(kModelName), *core_.config, core_.state,
                     options_.metadata);
  }

  // How far the run is, `ahead` steps from now.
  double Fraction(double ahead = 0) const {
    const auto fraction_of = [](double done, auto limit) {
      return limit > 0 ? done / static_cast<double>(limit) : 0;
    };
    const Progress& now = state_.progress;
    const double epochs =
        static_cast<double>(now.epochs) +
        fraction_of(static_cast<double>(state_.steps_in_epoch) + ahead,
                    epoch_steps_);
    return std::min(
        1.0, std::max({fraction_of(static_cast<double>(now.steps) + ahead,
                                   options_.steps),
                       fraction_of(epochs, options_.epochs),
                       fraction_of(now.seconds, 60 * options_.minutes)}));
  }

  absl::Status TrainEpoch() {
    if (loader_ != nullptr) {
      epoch_steps_ = state_.steps_in_epoch + loader_->steps_left();
    }
    const int64_t steps_before = progress().steps;
    for (const absl::StatusOr<Batch>& batch : source_.NextEpoch()) {
      SL_RETURN_IF_ERROR(batch.status());
      SL_RETURN_IF_ERROR(TrainBatch(*batch));
      SL_RETURN_IF_ERROR(SyncStopFlag());
      if (Ended()) return absl::OkStatus();
    }
    if (progress().steps == steps_before) {
      return BadData("Fit: an epoch has no batches");
    }
    if (loader_ == nullptr) EndEpoch();
    progress().fraction = Fraction();
    return absl::OkStatus();
  }

  void EndEpoch() {
    ++progress().epochs;
    state_.steps_in_epoch = 0;
  }

  absl::Status TrainBatch(const Batch& batch) {
    Progress& now = progress();
    // From the step's middle, so that neither the first nor the last is idle.
    now.rate_scale = RateScale(options_, Fraction(0.5));
    const std::optional<Batch> next = PeekNextBatch(source_, *core_.config);
    SL_ASSIGN_OR_RETURN(
        const double loss,
        core_.steps.Train(batch, {now.rate_scale, next ? &*next : nullptr}));

    ++now.steps;
    // Counted here, so that a checkpoint of this step agrees with the loader.
    if (++state_.steps_in_epoch == epoch_steps_) EndEpoch();
    now.step_loss = loss;
    now.loss += (loss - now.loss) /
                static_cast<double>(std::min(now.steps, kAveragedSteps));
    SL_RETURN_IF_ERROR(SyncElapsedTime());
    now.fraction = Fraction();

    if (options_.save_every > 0 && now.steps % options_.save_every == 0) {
      SL_RETURN_IF_ERROR(Save());
    }
    return Guard([&] {
      if (options_.progress) options_.progress(now);
      return absl::OkStatus();
    });
  }

  TrainerCore& core_;
  BatchSource& source_;
  Loader* const loader_;  // The source, if it is one.
  const FitOptions& options_;

  RunState state_;
  int64_t epoch_steps_ = 0;  // 0 if not known.
  Clock::time_point last_tick_;
};

}  // namespace

absl::StatusOr<Progress> Fit(TrainerCore& core, BatchSource& source,
                             const FitOptions& options) {
  return FitLoop(core, source, options).Run();
}

}  // namespace shapeline::nn::internal
