#include "shapeline/train/internal/step/step_runner.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/train/internal/step/step_scalars.h"

namespace shapeline::nn::internal {
namespace {

absl::Status AllReduceEach(Ranks& ranks, const std::vector<double*>& numbers,
                           std::string_view what) {
  std::vector<double> values(numbers.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = *numbers[i];
  SL_RETURN_IF_ERROR(ranks.AllReduce(absl::MakeSpan(values), what));
  for (size_t i = 0; i < values.size(); ++i) *numbers[i] = values[i];
  return absl::OkStatus();
}

}  // namespace

StepRunner::StepRunner(const TrainerConfig& config, TrainerState& state,
                       StepMemory& memory, SkipList& skips,
                       WeightUpdater updater)
    : config_(config),
      state_(state),
      memory_(memory),
      skips_(skips),
      training_(Computation::Losses(config.graph, *config.backend,
                                    /*training=*/true)),
      evaluation_(Computation::Losses(config.graph, *config.backend,
                                      /*training=*/false)),
      updater_(std::move(updater)) {}

absl::StatusOr<double> StepRunner::Train(const Batch& batch,
                                         const StepOptions& options) {
  SL_ASSIGN_OR_RETURN(const StepResult result,
                      Run(training_, batch, options, state_.training));
  if (IsEmpty(result.totals)) return 0.0;
  ++state_.updates;
  return WeightedLoss(config_.graph, result.totals);
}

absl::StatusOr<StepResult> StepRunner::Evaluate(const Batch& batch,
                                                const Batch* next) {
  return Run(evaluation_, batch, {.next = next}, state_.evaluation);
}

absl::StatusOr<StepResult> StepRunner::Run(const Computation& computation,
                                           const Batch& batch,
                                           const StepOptions& options,
                                           CarriedState& carried) {
  SL_RETURN_IF_ERROR(CheckLanes(config_.graph, batch.spec()));
  const BadValues bad = TakeBadValues(computation, batch);
  SL_ASSIGN_OR_RETURN(StepPlan plan,
                      memory_.Plan(computation, batch, carried, bad.rows));
  SL_RETURN_IF_ERROR(skips_.Admit(plan.bad_records));
  SL_RETURN_IF_ERROR(memory_.Reserve(plan, computation, batch, carried));
  StepResult result = Count(plan.whole, batch);
  result.rows_with_bad_values = std::ssize(bad.rows);
  SL_ASSIGN_OR_RETURN(const int64_t first_row, AllReduceCounts(batch, result));
  if (result.rows_with_bad_values > 0) {
    SL_RETURN_IF_ERROR(AdmitFromAllRanks(bad.records));
  }
  StagedInputs staged;
  if (config_.uploads_ahead()) {
    SL_ASSIGN_OR_RETURN(staged,
                        staging_.Advance(computation, batch, options.next));
  }

  const Parameters& parameters = state_.parameters;
  const std::vector<LossResults> outputs = LossOutputs(result);
  std::vector<LossSums> host_sums(outputs.size());
  config_.backend->Zero(parameters.step_scalars(),
                        StepScalarCount(config_.graph));
  if (computation.training) {
    config_.backend->Zero(parameters.weights().gradient,
                          parameters.table().trainable_size());
  }
  for (Pass& micro_batch : plan.micro_batches) {
    SL_RETURN_IF_ERROR(micro_batch.Run(
        {batch, parameters.table(), parameters.weights(), carried,
         memory_.data(),
         shapeline::internal::HashOf(state_.seed, state_.updates), outputs,
         absl::MakeSpan(host_sums), first_row, staged}));
  }
  if (computation.training && !IsEmpty(result.totals)) {
    SL_RETURN_IF_ERROR(updater_.Apply(state_, options.rate_scale));
  }
  if (options.next != nullptr && config_.backend->has_device_memory()) {
    found_in_checked_ = FindBadValues(computation, *options.next,
                                      config_.options.max_magnitude);
    checked_ = *options.next;
  }

  SL_ASSIGN_OR_RETURN(const GradientNorms norms, DownloadSums(result));
  for (size_t i = 0; i < host_sums.size(); ++i) {
    result.totals[i].Add({.sums = host_sums[i]});
  }
  SL_RETURN_IF_ERROR(
      CheckFinite(result, norms.local, plan.whole.feed(), batch));
  SL_RETURN_IF_ERROR(AllReduceSums(computation.training, result));
  if (!std::isfinite(norms.global)) {
    return BadData("Step: the all-reduced gradient is not finite after ",
                   state_.updates, " steps; lower the learning rate");
  }
  carried.Commit(computation.order);
  return result;
}

BadValues StepRunner::TakeBadValues(const Computation& computation,
                                    const Batch& batch) {
  const std::optional<Batch> checked = std::exchange(checked_, std::nullopt);
  if (checked && checked->weights().data() == batch.weights().data()) {
    return std::exchange(found_in_checked_, {});
  }
  return FindBadValues(computation, batch, config_.options.max_magnitude);
}

absl::Status StepRunner::AdmitFromAllRanks(absl::Span<const BadRecord> own) {
  std::vector<std::string> texts;
  for (const auto& [id, message, part] : own) {
    texts.insert(texts.end(), {Cat(id), message, Cat(part)});
  }
  SL_ASSIGN_OR_RETURN(texts, config_.ranks().AllGather(texts));
  std::vector<BadRecord> all;
  for (size_t i = 0; i < texts.size(); i += 3) {
    all.push_back(
        {std::stoull(texts[i]), texts[i + 1], std::stoull(texts[i + 2])});
  }
  return skips_.Admit(all,
                      " Later batches may hold more; `shapeline scan --deep` "
                      "lists all files with such values.");
}

StepResult StepRunner::Count(const Pass& whole, const Batch& batch) const {
  StepResult result = {.rows = whole.feed().real_rows()};
  for (const Objective& objective : config_.graph.objectives) {
    result.totals.push_back({.counts = whole.Count(objective, batch)});
  }
  return result;
}

absl::StatusOr<int64_t> StepRunner::AllReduceCounts(const Batch& batch,
                                                    StepResult& result) {
  Ranks& ranks = config_.ranks();
  std::vector<double> rows(ranks.count());
  rows[ranks.rank()] = static_cast<double>(batch.rows());
  auto real_rows = static_cast<double>(result.rows);
  auto bad_rows = static_cast<double>(result.rows_with_bad_values);
  std::vector<double*> counts = {&real_rows, &bad_rows};
  for (double& each : rows) counts.push_back(&each);
  for (LossTotals& totals : result.totals) {
    for (double& count : totals.counts) counts.push_back(&count);
  }
  SL_RETURN_IF_ERROR(AllReduceEach(ranks, counts, "counts"));
  result.rows = std::llround(real_rows);
  result.rows_with_bad_values = std::llround(bad_rows);
  if (batch.spec().row_order == RowOrder::kContinuing) {
    return batch.first_lane();
  }
  return std::llround(
      std::accumulate(rows.begin(), rows.begin() + ranks.rank(), 0.0));
}

std::vector<LossResults> StepRunner::LossOutputs(
    const StepResult& result) const {
  std::vector<LossResults> outputs;
  Floats sums = state_.parameters.step_scalars() + kFirstLossSum;
  for (size_t i = 0; i < result.totals.size(); ++i) {
    // Of the whole step, so that the micro-batches' gradients add up to its
    // own.
    const double count = result.totals[i].Divisor(0);
    const double weight = config_.graph.objectives[i].options.weight;
    outputs.push_back({static_cast<float>(weight / count), sums});
    sums = sums + kSumsPerLoss;
  }
  return outputs;
}

absl::StatusOr<StepRunner::GradientNorms> StepRunner::DownloadSums(
    StepResult& result) {
  std::vector<float> scalars(StepScalarCount(config_.graph));
  SL_RETURN_IF_ERROR(config_.backend->Download(state_.parameters.step_scalars(),
                                               absl::MakeSpan(scalars)));
  auto sums = scalars.begin() + kFirstLossSum;
  for (LossTotals& totals : result.totals) {
    std::copy_n(sums, kSumsPerLoss, totals.sums.begin());
    sums += kSumsPerLoss;
  }
  return GradientNorms{scalars[kLocalNorm], scalars[kGlobalNorm]};
}

absl::Status StepRunner::CheckFinite(const StepResult& result, float local_norm,
                                     const Feed& feed,
                                     const BatchLayout& batch) const {
  std::string culprit;
  if (!std::isfinite(local_norm)) culprit = "Step: the gradient";
  for (size_t i = result.totals.size(); i-- > 0;) {
    if (std::isfinite(result.totals[i].sums[0])) continue;
    culprit = Cat(config_.graph.objectives[i].label, ": the loss");
  }
  if (culprit.empty()) return absl::OkStatus();

  const std::vector<std::string> keys = batch.keys();
  std::vector<std::string> real;
  for (int64_t row = 0; row < feed.rows(); ++row) {
    if (feed.weights[row] > 0) real.push_back(Quote(keys[row]));
  }
  return BadData(
      culprit, " is not finite after ", state_.updates,
      " steps, on the records ", Join(real, ", "),
      "; lower the learning rate, or look for unusual values in them");
}

absl::Status StepRunner::AllReduceSums(bool training, StepResult& result) {
  if (config_.ranks().count() == 1) return absl::OkStatus();
  std::vector<double*> sums;
  for (LossTotals& totals : result.totals) {
    for (double& sum : totals.sums) sums.push_back(&sum);
  }
  return AllReduceEach(config_.ranks(), sums, training ? "step" : "evaluation");
}

}  // namespace shapeline::nn::internal
