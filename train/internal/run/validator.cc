#include "shapeline/train/internal/run/validator.h"

#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "shapeline/base/hash.h"
#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/run/evaluate.h"

namespace shapeline::nn::internal {
namespace {

// So that all ranks take the same decisions.
absl::Status TakeMetricsOfRankZero(Ranks& ranks,
                                   std::map<std::string, double>& metrics) {
  if (ranks.rank() > 0) metrics.clear();
  std::vector<std::string> texts;
  for (const auto& [name, value] : metrics)
    texts.insert(texts.end(), {name, Cat(std::bit_cast<uint64_t>(value))});
  SL_ASSIGN_OR_RETURN(texts, ranks.AllGather(texts));
  for (size_t i = 0; i < texts.size(); i += 2)
    metrics[texts[i]] = std::bit_cast<double>(std::stoull(texts[i + 1]));
  return absl::OkStatus();
}

}  // namespace

uint64_t Validator::Criterion() const {
  const LoaderState data = loader_ ? loader_->state() : LoaderState();
  return shapeline::internal::HashOf(options_.metric, options_.maximize,
                                     data.graph_fingerprint,
                                     data.data_fingerprint) |
         1;
}

absl::Status Validator::Start() {
  if (loader_ != nullptr)
    SL_RETURN_IF_ERROR(core_.preflight.Check(*loader_, /*training=*/false));
  Progress& progress = run_.progress;
  if (!options_.keep_best) {
    run_.best_weights.clear();
  } else if (run_.best_weights.empty()) {
    progress.best.reset();
  }
  const uint64_t before = std::exchange(run_.criterion, Criterion());
  if (before == 0 || before == run_.criterion) return absl::OkStatus();

  progress.warnings.emplace_back(
      "the validation's data or metric has changed since the checkpoint, so "
      "its best model is scored again, and patience starts over");
  progress.validation.reset();
  run_.validations_since_best = 0;
  if (run_.best_weights.empty()) progress.best.reset();
  if (!progress.best) return absl::OkStatus();
  Parameters& parameters = core_.state.parameters;
  SL_ASSIGN_OR_RETURN(const TensorMap latest,
                      parameters.Read(Parameters::Contents::kWeights));
  SL_RETURN_IF_ERROR(RestoreBest());
  SL_ASSIGN_OR_RETURN(progress.best->metrics, Score());
  return parameters.Write(latest, Parameters::Contents::kWeights);
}

bool Validator::IsDue() const {
  const Progress& now = run_.progress;
  if (!now.validation) return true;
  if (now.validation->step == now.steps) return false;
  return now.fraction >= 1 ||
         (options_.every > 0 ? now.steps % options_.every == 0
                             : run_.steps_in_epoch == 0);
}

absl::Status Validator::Validate() {
  Progress& now = run_.progress;
  SL_ASSIGN_OR_RETURN(const Metrics metrics, Score());
  const Validation result = {now.steps, metrics};
  if (Improves(metrics)) {
    if (options_.keep_best) {
      SL_ASSIGN_OR_RETURN(
          run_.best_weights,
          core_.state.parameters.Read(Parameters::Contents::kWeights));
    }
    now.best = result;
    run_.validations_since_best = 0;
  } else if (now.validation && !OnlyLossHasMoved(metrics)) {
    ++run_.validations_since_best;
  }
  now.validation = result;
  return absl::OkStatus();
}

// A metric such as an error rate may stay flat long after the loss has begun to
// fall, and stopping then would keep the untrained model.
bool Validator::OnlyLossHasMoved(const Metrics& metrics) const {
  const Progress& now = run_.progress;
  if (!now.best || now.best->step > 0 || !now.validation) return false;
  const auto before = now.validation->metrics.find("loss");
  const auto loss = metrics.find("loss");
  return options_.metric != "loss" && loss != metrics.end() &&
         before != now.validation->metrics.end() &&
         loss->second < before->second;
}

absl::Status Validator::RestoreBest() {
  if (run_.best_weights.empty()) return absl::OkStatus();
  return core_.state.parameters.Write(run_.best_weights,
                                      Parameters::Contents::kWeights);
}

absl::StatusOr<Evaluation> Validator::EvaluateSource() {
  if (loader_ == nullptr) return Evaluate(core_, *options_.source);
  const LoaderState before = loader_->state();
  LoaderState start = before;
  start.epoch = 0;
  start.consumed = 0;
  SL_RETURN_IF_ERROR(loader_->Resume(start));
  absl::StatusOr<Evaluation> evaluation = Evaluate(core_, *loader_);
  SL_RETURN_IF_ERROR(loader_->Resume(before));
  return evaluation;
}

absl::StatusOr<Validator::Metrics> Validator::Score() {
  Metrics metrics;
  if (options_.source != nullptr) {
    SL_ASSIGN_OR_RETURN(const Evaluation evaluation, EvaluateSource());
    metrics = evaluation.metrics;
    metrics["loss"] = evaluation.loss;
  }
  if (options_.score)
    SL_RETURN_IF_ERROR(Guard([&] { return options_.score(metrics); }));
  SL_RETURN_IF_ERROR(TakeMetricsOfRankZero(core_.config->ranks(), metrics));
  if (metrics.contains(options_.metric)) return metrics;
  return Invalid(
      "the validation has no metric ", Quote(options_.metric), ", but only ",
      Join(metrics, ", ", [](const auto& each) { return Quote(each.first); }));
}

bool Validator::Improves(const Metrics& metrics) const {
  const double value = metrics.at(options_.metric);
  if (std::isnan(value)) return false;
  if (!run_.progress.best) return true;
  const double best = run_.progress.best->metrics.at(options_.metric);
  return std::isnan(best) ||
         (options_.maximize ? value - best : best - value) > options_.min_delta;
}

}  // namespace shapeline::nn::internal
