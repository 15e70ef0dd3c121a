#include "shapeline/train/internal/run/fit.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <numbers>
#include <optional>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/persist/checkpoint.h"
#include "shapeline/train/internal/persist/run_folder.h"
#include "shapeline/train/internal/run/preprocessing.h"
#include "shapeline/train/internal/run/sources.h"
#include "shapeline/train/internal/run/validator.h"

namespace shapeline::nn::internal {
namespace {

using Clock = std::chrono::steady_clock;

// The span of Progress::loss.
constexpr int64_t kAveragedSteps = 50;

// The wrong direction for a built-in metric would keep the worst model.
absl::Status CheckMetricDirection(const ValidationOptions& options) {
  // With several losses it is "LOSS/METRIC".
  const std::string name = options.metric.substr(options.metric.rfind('/') + 1);
  const bool lower_is_better = name == "loss" || name == "wer" ||
                               name == "cer" || name == "mse" || name == "mae";
  if (options.maximize ? !lower_is_better : name != "accuracy")
    return absl::OkStatus();
  return Invalid("a ", lower_is_better ? "lower " : "higher ",
                 Quote(options.metric),
                 " is better; set the validation's .maximize to ",
                 lower_is_better ? "false" : "true");
}

absl::Status CheckValidationOptions(const FitOptions& options,
                                    const BatchSource& training) {
  const ValidationOptions& given = options.validation;
  if (given.every < 0 || given.patience < 0 || !(given.min_delta >= 0)) {
    return Invalid(
        "the validation's .every, .patience and .min_delta must be 0 or more");
  }
  if (given.source == &training) {
    return Invalid(
        "the validation's .source is the one for training; open another");
  }
  if (!Validates(options) &&
      (given.every > 0 || given.patience > 0 || given.metric != "loss")) {
    return Invalid("the validation needs a .source or a .score");
  }
  return CheckMetricDirection(given);
}

absl::Status CheckFitOptions(const FitOptions& options, bool has_loader) {
  if (options.steps < 0 || options.epochs < 0 || options.save_every < 0 ||
      !(options.minutes >= 0 && std::isfinite(options.minutes))) {
    return Invalid(
        ".steps, .epochs, .minutes and .save_every must be 0 or more");
  }
  if (!(options.save_minutes >= 0))
    return Invalid(".save_minutes must be 0 or more");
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

class FitLoop {
 public:
  FitLoop(TrainerCore& core, BatchSource& source, const FitOptions& options)
      : core_(core),
        source_(source),
        loader_(dynamic_cast<Loader*>(&source)),
        options_(options),
        validator_(core, options.validation, state_) {}

  absl::StatusOr<Progress> Run() {
    SL_RETURN_IF_ERROR(Start());
    absl::Status trained = ValidateIfDue();
    last_tick_ = Clock::now();
    while (trained.ok() && !Ended()) trained = TrainEpoch();
    if (!trained.ok()) return SaveAfter(trained);
    SL_RETURN_IF_ERROR(Finish());
    return progress();
  }

 private:
  Ranks& ranks() const { return core_.config->ranks(); }
  Progress& progress() { return state_.progress; }

  bool Ended() {
    return progress().fraction >= 1 || progress().stopped ||
           progress().stopped_early;
  }

  absl::Status Start() {
    SL_RETURN_IF_ERROR(
        WithContext("Fit", CheckFitOptions(options_, loader_ != nullptr)));
    SL_RETURN_IF_ERROR(
        WithContext("Fit", CheckValidationOptions(options_, source_)));
    if (!options_.out.empty()) SL_RETURN_IF_ERROR(OpenFolder());
    if (loader_ != nullptr) {
      state_.position = loader_->state();
      SL_RETURN_IF_ERROR(core_.preflight.Check(*loader_, /*training=*/true));
      SL_RETURN_IF_ERROR(ranks().ExpectSame(
          shapeline::internal::HashOf(loader_->state().Serialize(),
                                      progress().steps),
          "their loaders' seed, graph, data or position; they must see the "
          "same files and the same .out"));
    }
    for (const BatchSource* data : {&source_, options_.validation.source}) {
      if (data == nullptr) continue;
      for (std::string& warning : ComparePreprocessing(core_, data->spec()))
        progress().warnings.push_back(std::move(warning));
      core_.loaded_spec.reset();
    }
    if (Validates(options_)) SL_RETURN_IF_ERROR(validator_.Start());
    SL_RETURN_IF_ERROR(DeliverWarnings());
    progress().fraction = Fraction();
    saved_seconds_ = progress().seconds;
    return SyncStopFlag();
  }

  absl::Status Finish() {
    Progress& now = progress();
    SL_RETURN_IF_ERROR(Save());
    if (now.stopped) return absl::OkStatus();
    now.already_finished = now.steps == now.resumed_steps;
    if (now.already_finished) {
      now.warnings.push_back(Cat(
          "the run in ", Quote(options_.out), " had already ended after step ",
          now.steps, ", so nothing was trained; raise its ",
          now.stopped_early ? "patience" : "limit", " to train further"));
    }
    if (now.best && now.best->step == 0 && !state_.best_weights.empty()) {
      now.warnings.push_back(Cat("training never improved the validation's ",
                                 Quote(options_.validation.metric),
                                 ", so the model keeps its initial weights"));
    }
    SL_RETURN_IF_ERROR(DeliverWarnings());
    SL_RETURN_IF_ERROR(validator_.RestoreBest());
    if (!folder_ || ranks().rank() > 0) return absl::OkStatus();
    return SaveModel(folder_->PathOf(kModelName), *core_.config, core_.state,
                     options_.metadata);
  }

  absl::Status DeliverWarnings() {
    return Guard([&] {
      while (options_.warn && delivered_ < progress().warnings.size())
        options_.warn(progress().warnings[delivered_++]);
      return absl::OkStatus();
    });
  }

  absl::Status Notify(const std::function<void(const Progress&)>& callback) {
    return Guard([&] {
      if (callback) callback(progress());
      return absl::OkStatus();
    });
  }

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

  absl::Status OpenFolder() {
    RunFolder& folder = folder_.emplace(options_.out);
    std::vector<std::string> warnings;
    SL_RETURN_IF_ERROR(ranks().Agree(ranks().rank() == 0 ? folder.Lock(warnings)
                                                         : absl::OkStatus()));
    SL_RETURN_IF_ERROR(WithContext(
        Cat("cannot resume from ", Quote(folder.PathOf(kCheckpointName)),
            " (remove it, or use another folder, to start over)"),
        Resume(folder, warnings)));
    progress().warnings.insert(progress().warnings.begin(), warnings.begin(),
                               warnings.end());
    return absl::OkStatus();
  }

  absl::Status Resume(RunFolder& folder, std::vector<std::string>& warnings) {
    SL_ASSIGN_OR_RETURN(std::optional<ModelFile> file,
                        folder.ReadCheckpoint(warnings));
    if (!file) return absl::OkStatus();
    SL_ASSIGN_OR_RETURN(
        state_, RestoreCheckpoint(*std::move(file), options_, *core_.config,
                                  core_.state, *loader_));
    return absl::OkStatus();
  }

  bool IsSaveDue() {
    return (options_.save_every > 0 &&
            progress().steps % options_.save_every == 0) ||
           (options_.save_minutes > 0 &&
            progress().seconds - saved_seconds_ >= 60 * options_.save_minutes);
  }

  absl::Status Save() {
    if (!folder_ || saved_) return absl::OkStatus();
    SL_ASSIGN_OR_RETURN(
        ModelFile file,
        MakeCheckpoint(*core_.config, core_.state, state_, options_.metadata));
    if (ranks().rank() == 0)
      SL_RETURN_IF_ERROR(folder_->WriteCheckpoint(std::move(file)));
    saved_ = true;
    saved_seconds_ = progress().seconds;
    return absl::OkStatus();
  }

  // A step that fails changes nothing, so the state is that of the one before.
  absl::Status SaveAfter(const absl::Status& failure) {
    // First, since the other ranks are waiting in another exchange.
    absl::Status error = ranks().Agree(failure);
    if (!folder_ || progress().steps == progress().resumed_steps) return error;
    const absl::Status saved = Save();
    progress().warnings.push_back(
        saved.ok() ? Cat("the run has failed, and was saved after step ",
                         progress().steps, " in ", Quote(options_.out))
                   : Cat("the run has failed, and its last steps could not be "
                         "saved",
                         saved == error ? "" : Cat(": ", saved.message())));
    DeliverWarnings().IgnoreError();
    return error;
  }

  // A run that is asked to stop leaves that to the one that resumes it.
  absl::Status ValidateIfDue() {
    Progress& now = progress();
    if (!Validates(options_) || now.stopped) return absl::OkStatus();
    const bool due = validator_.IsDue();
    if (due) {
      SL_RETURN_IF_ERROR(validator_.Validate());
      saved_ = false;
    }
    now.stopped_early = validator_.IsOutOfPatience() && now.fraction < 1;
    return due ? Notify(options_.validation.progress) : absl::OkStatus();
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
      SL_RETURN_IF_ERROR(ValidateIfDue());
      if (Ended()) return absl::OkStatus();
    }
    if (progress().steps == steps_before) {
      return BadData("Fit: an epoch has no batches");
    }
    if (loader_ == nullptr) EndEpoch();
    progress().fraction = Fraction();
    return ValidateIfDue();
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
    saved_ = false;
    if (loader_ != nullptr) state_.position = loader_->state();
    // Counted here, so that a checkpoint of this step agrees with the loader.
    if (++state_.steps_in_epoch == epoch_steps_) EndEpoch();
    now.step_loss = loss;
    now.loss += (loss - now.loss) /
                static_cast<double>(std::min(now.steps, kAveragedSteps));
    SL_RETURN_IF_ERROR(SyncElapsedTime());
    now.fraction = Fraction();

    if (IsSaveDue()) SL_RETURN_IF_ERROR(Save());
    return Notify(options_.progress);
  }

  TrainerCore& core_;
  BatchSource& source_;
  Loader* const loader_;  // The source, if it is one.
  const FitOptions& options_;

  RunState state_;
  Validator validator_;
  std::optional<RunFolder> folder_;
  bool saved_ = false;  // Whether the latest checkpoint is of `state_`.
  double saved_seconds_ = 0;
  size_t delivered_ = 0;     // Of the warnings.
  int64_t epoch_steps_ = 0;  // 0 if not known.
  Clock::time_point last_tick_;
};

}  // namespace

absl::StatusOr<Progress> Fit(TrainerCore& core, BatchSource& source,
                             const FitOptions& options) {
  return FitLoop(core, source, options).Run();
}

}  // namespace shapeline::nn::internal
