// What a learner does with a batch.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/train/internal/graph/optimizer.h"
#include "shapeline/train/internal/step/learner.h"

namespace shapeline::nn::internal {

// Of one objective, over one batch or more.
struct Totals {
  LossCounts counts = {};
  std::array<double, kSumsPerLoss> sums = {};  // The loss, then its metrics.

  void Add(const Totals& more) {
    counts.loss += more.counts.loss;
    counts.metrics += more.counts.metrics;
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += more.sums[i];
  }
  double Mean(size_t index) const {
    const int64_t count = index == 0 ? counts.loss : counts.metrics;
    return sums[index] / static_cast<double>(std::max<int64_t>(count, 1));
  }
};

namespace {

bool IsEmpty(absl::Span<const Totals> totals) {
  return std::ranges::all_of(
      totals, [](const Totals& each) { return each.counts.loss == 0; });
}

double WeightedLoss(const Graph& graph, absl::Span<const Totals> totals) {
  double loss = 0;
  for (size_t i = 0; i < totals.size(); ++i) {
    loss += graph.objectives[i].options.weight * totals[i].Mean(0);
  }
  return loss;
}

template <typename Number>
absl::Status SumOverRanks(Ranks& ranks, const std::vector<Number*>& numbers,
                          std::string_view what) {
  std::vector<double> values(numbers.size());
  for (size_t i = 0; i < values.size(); ++i) values[i] = *numbers[i];
  SL_RETURN_IF_ERROR(ranks.AllReduce(absl::MakeSpan(values), what));
  for (size_t i = 0; i < values.size(); ++i)
    *numbers[i] = static_cast<Number>(values[i]);
  return absl::OkStatus();
}

Prediction EmptyPrediction(const FieldSpec& spec, const Extents& extents) {
  Shape shape = {extents.rows};
  if (extents.step_axes > 0) shape.push_back(extents.steps);
  if (extents.step_axes > 1) shape.push_back(extents.columns);
  if (shape.rank() < spec.rank()) shape.push_back(extents.width);
  Prediction prediction = {Tensor(DType::kF32, shape), extents.lengths, {}};
  for (int64_t row = 0; extents.step_axes == 2 && row < extents.rows; ++row) {
    prediction.widths.push_back(
        extents.lengths[row] > 0 ? extents.column_lengths[row] : 0);
  }
  return prediction;
}

}  // namespace

struct Learner::Measurement {
  std::vector<Totals> totals = {};  // For each objective.
  int64_t rows = 0;
  float own_norm = 0;  // Of this rank's gradient.
  float summed_norm = 0;
};

absl::StatusOr<StepPlan> Learner::Prepare(const Computation& computation,
                                          const Batch& batch,
                                          CarriedState& state) {
  const int64_t needed =
      CarriedState::SizeFor(graph_, computation.order, batch.rows());
  const int64_t growth = std::max<int64_t>(needed - state.size(), 0);
  const Budget budget = {options_.memory_limit,
                         lasting_.size() + training_state_.size() +
                             evaluation_state_.size() +
                             prediction_state_.size() + growth};
  SL_ASSIGN_OR_RETURN(StepPlan plan, PlanStep(computation, batch, budget));
  if (computation.has_losses()) {
    SL_RETURN_IF_ERROR(skips_.Admit(plan.bad_records));
  } else if (!plan.bad_records.empty()) {
    return BadData(Join(plan.bad_records, "\n",
                        [](const BadRecord& fault) { return fault.message; }));
  }
  // First, so that old and new memory never add up to a peak.
  if (step_memory_.size() < plan.size || growth > 0) step_memory_ = {};
  SL_RETURN_IF_ERROR(
      state.Prepare(*backend_, graph_, computation.order, batch));
  if (step_memory_.size() < plan.size) {
    SL_ASSIGN_OR_RETURN(step_memory_, backend_->Allocate(plan.size));
  }
  return plan;
}

absl::StatusOr<Learner::Measurement> Learner::Measure(
    const Computation& computation, const Batch& batch,
    const StepOptions& options, CarriedState& state) {
  SL_RETURN_IF_ERROR(CheckLanes(batch.spec()));
  SL_ASSIGN_OR_RETURN(StepPlan plan, Prepare(computation, batch, state));
  Measurement measured = {.rows = plan.whole.feed().real_rows()};
  for (const Objective& objective : graph_.objectives) {
    measured.totals.push_back(
        {.counts = objective.loss->Count(
             plan.whole.operand(objective.output).extents,
             plan.whole.operand(objective.target).extents, measured.rows)});
  }
  SL_ASSIGN_OR_RETURN(const int64_t first_row, SumCounts(batch, measured));
  std::vector<LossResults> results;
  for (const Totals& totals : measured.totals) {
    // Over the whole step, so that the gradients of its parts add up to its
    // own.
    const auto count =
        static_cast<double>(std::max<int64_t>(totals.counts.loss, 1));
    const double weight = graph_.objectives[results.size()].options.weight;
    results.push_back(
        {static_cast<float>(weight / count),
         results_ + kFirstSum + kSumsPerLoss * std::ssize(results)});
  }

  StagedInputs staged;
  if (stages()) {
    SL_ASSIGN_OR_RETURN(staged,
                        staging_.Advance(computation, batch, options.next));
  }
  std::vector<double> host_metrics(results.size());
  backend_->Zero(results_, ResultCount());
  if (computation.training) backend_->Zero(weights_.gradient, table_.size());
  for (Pass& part : plan.micro_batches) {
    SL_RETURN_IF_ERROR(part.Run(
        {batch, table_, weights_, state, step_memory_.data(),
         shapeline::internal::HashOf(position_.seed, position_.updates),
         results, absl::MakeSpan(host_metrics), first_row, staged}));
  }
  if (computation.training && !IsEmpty(measured.totals)) {
    SL_RETURN_IF_ERROR(ApplyGradient(options.rate_scale));
  }

  SL_RETURN_IF_ERROR(ReadResults(measured));
  for (size_t i = 0; i < host_metrics.size(); ++i) {
    measured.totals[i].sums[1] += host_metrics[i];
  }
  SL_RETURN_IF_ERROR(CheckFinite(measured, plan.whole.feed(), batch));
  SL_RETURN_IF_ERROR(SumResults(computation.training, measured));
  state.Commit(computation.order);
  return measured;
}

absl::Status Learner::ApplyGradient(double rate_scale) {
  const int64_t count = table_.size();
  const auto clip = static_cast<float>(options_.clip);
  Floats scale = results_ + kOwnScale;
  backend_->Norm(count, weights_.gradient, results_ + kOwnNorm);
  backend_->GradientScale({clip, results_ + kOwnNorm, results_ + kFirstSum,
                           std::ssize(graph_.objectives), kSumsPerLoss},
                          scale);
  if (ranks().count() > 1) {
    SL_RETURN_IF_ERROR(
        device_all_reduce_
            ? device_all_reduce_->Start(weights_.gradient, count + 1)
            : ranks().AllReduce(*backend_, weights_.gradient, count + 1));
    backend_->Norm(count, weights_.gradient, results_ + kSummedNorm);
    backend_->GradientScale({clip, results_ + kSummedNorm, scale, 1},
                            results_ + kSummedScale);
    scale = results_ + kSummedScale;
  }
  Update update = {.number = position_.updates + 1,
                   .rate_scale = rate_scale,
                   .gradient_scale = scale,
                   .count = count,
                   .weights = weights_};
  for (const Array& slot : absl::MakeSpan(arrays_).subspan(1)) {
    update.slots.push_back(slot.data);
  }
  options_.optimizer->Apply(*backend_, update);
  return device_all_reduce_ ? device_all_reduce_->Finish() : absl::OkStatus();
}

absl::Status Learner::ReadResults(Measurement& measured) {
  std::vector<float> results(ResultCount());
  SL_RETURN_IF_ERROR(backend_->Download(results_, absl::MakeSpan(results)));
  measured.own_norm = results[kOwnNorm];
  measured.summed_norm = results[kSummedNorm];
  auto sums = results.begin() + kFirstSum;
  for (Totals& totals : measured.totals) {
    std::copy_n(sums, kSumsPerLoss, totals.sums.begin());
    sums += kSumsPerLoss;
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> Learner::SumCounts(const Batch& batch,
                                           Measurement& measured) {
  std::vector<int64_t> rows(ranks().count());
  rows[ranks().rank()] = batch.rows();
  std::vector<int64_t*> counts = {&measured.rows};
  for (int64_t& each : rows) counts.push_back(&each);
  for (Totals& totals : measured.totals) {
    counts.insert(counts.end(), {&totals.counts.loss, &totals.counts.metrics});
  }
  SL_RETURN_IF_ERROR(SumOverRanks(ranks(), counts, "counts"));
  if (batch.spec().row_order == RowOrder::kContinuing)
    return batch.first_lane();
  return std::accumulate(rows.begin(), rows.begin() + ranks().rank(),
                         int64_t{0});
}

absl::Status Learner::SumResults(bool training, Measurement& measured) {
  if (ranks().count() == 1) return absl::OkStatus();
  std::vector<double*> sums;
  for (Totals& totals : measured.totals) {
    for (double& sum : totals.sums) sums.push_back(&sum);
  }
  SL_RETURN_IF_ERROR(
      SumOverRanks(ranks(), sums, training ? "step" : "evaluation"));
  if (std::isfinite(measured.summed_norm)) return absl::OkStatus();
  return BadData("Step: the sum of the ranks' gradients is not finite after ",
                 position_.updates, " steps; lower the rate");
}

absl::Status Learner::CheckFinite(const Measurement& measured, const Feed& feed,
                                  const BatchLayout& batch) const {
  std::string culprit;
  if (!std::isfinite(measured.own_norm)) culprit = "Step: the gradient";
  for (size_t i = measured.totals.size(); i-- > 0;) {
    if (std::isfinite(measured.totals[i].sums[0])) continue;
    culprit = Cat(graph_.objectives[i].label, ": the loss");
  }
  if (culprit.empty()) return absl::OkStatus();

  const std::vector<std::string> keys = batch.keys();
  std::vector<std::string> real;
  for (int64_t row = 0; row < feed.rows(); ++row) {
    if (feed.weights[row] > 0) real.push_back(Quote(keys[row]));
  }
  return BadData(culprit, " is not finite after ", position_.updates,
                 " steps, on the records ", Join(real, ", "),
                 "; look for NaN or huge values in them, or lower the rate");
}

absl::StatusOr<double> Learner::Step(const Batch& batch,
                                     const StepOptions& options) {
  SL_ASSIGN_OR_RETURN(const Measurement measured,
                      Measure(training_, batch, options, training_state_));
  if (IsEmpty(measured.totals)) return 0.0;
  ++position_.updates;
  return WeightedLoss(graph_, measured.totals);
}

absl::StatusOr<Evaluation> Learner::Evaluate(BatchSource& source) {
  if (const auto* loader = dynamic_cast<const Loader*>(&source)) {
    SL_RETURN_IF_ERROR(CheckShare(*loader));
  }
  const Computation computation =
      Computation::Losses(graph_, *backend_, /*training=*/false);
  std::vector<Totals> totals(graph_.objectives.size());
  Evaluation evaluation;
  const absl::Status status = [&] {
    for (const absl::StatusOr<Batch>& batch : source.NextEpoch()) {
      SL_RETURN_IF_ERROR(batch.status());
      const std::optional<Batch> next = Peek(source);
      SL_ASSIGN_OR_RETURN(
          const Measurement measured,
          Measure(computation, *batch, {.next = next ? &*next : nullptr},
                  evaluation_state_));
      for (size_t i = 0; i < totals.size(); ++i) {
        totals[i].Add(measured.totals[i]);
      }
      evaluation.rows += measured.rows;
    }
    return absl::OkStatus();
  }();
  evaluation_state_ = {};
  SL_RETURN_IF_ERROR(status);
  if (IsEmpty(totals)) {
    return BadData("Evaluate: the epoch has nothing to measure");
  }

  evaluation.loss = WeightedLoss(graph_, totals);
  for (size_t i = 0; i < totals.size(); ++i) {
    const Objective& objective = graph_.objectives[i];
    std::string prefix;
    if (totals.size() > 1) {
      prefix = graph_.NameOf(objective) + '/';
      evaluation.metrics[prefix + "loss"] = totals[i].Mean(0);
    }
    size_t index = 0;
    for (const std::string& metric : objective.loss->Metrics()) {
      evaluation.metrics[prefix + metric] = totals[i].Mean(++index);
    }
  }
  return evaluation;
}

absl::StatusOr<std::vector<Prediction>> Learner::Predict(
    const Batch& batch, std::vector<int> nodes) {
  std::vector<Prediction> predictions;
  if (nodes.empty()) return predictions;
  const Computation computation =
      Computation::Outputs(graph_, *backend_, std::move(nodes));
  SL_ASSIGN_OR_RETURN(StepPlan plan,
                      Prepare(computation, batch, prediction_state_));
  predictions.reserve(computation.outputs.size());
  for (const int node : computation.outputs) {
    predictions.push_back(EmptyPrediction(graph_.nodes[node].spec,
                                          plan.whole.operand(node).extents));
  }
  for (Pass& part : plan.micro_batches) {
    SL_RETURN_IF_ERROR(part.Run(
        {batch, table_, weights_, prediction_state_, step_memory_.data()}));
    for (size_t i = 0; i < predictions.size(); ++i) {
      SL_RETURN_IF_ERROR(
          DownloadFloats(*backend_, part.operand(computation.outputs[i]),
                         part.feed().first_row, predictions[i].values.ref()));
    }
  }
  prediction_state_.Commit(computation.order);
  return predictions;
}

}  // namespace shapeline::nn::internal
