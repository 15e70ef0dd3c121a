#include "shapeline/train/internal/learner.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "shapeline/train/internal/errors.h"
#include "shapeline/train/internal/inputs.h"
#include "shapeline/train/internal/optimizer.h"

namespace shapeline::nn::internal {
namespace {

int64_t ResultCount(const Graph& graph) {
  return 2 + std::ssize(graph.loss->Metrics());
}

std::string RealKeys(const BatchLayout& batch) {
  const std::vector<std::string> keys = batch.keys();
  std::vector<std::string> real;
  for (int64_t row = 0; row < batch.rows(); ++row) {
    if (batch.weights()[row] > 0) real.push_back(Quote(keys[row]));
  }
  return Join(real, ", ");
}

}  // namespace

Learner::Learner(const Graph& graph, std::shared_ptr<Backend> backend,
                 TrainerOptions options)
    : graph_(graph),
      table_(graph),
      options_(std::move(options)),
      backend_(std::move(backend)) {}

absl::Status Learner::Initialize() {
  const std::vector<std::string> slots = options_.optimizer->Slots();
  const int64_t size = table_.size();
  SL_ASSIGN_OR_RETURN(
      lasting_,
      backend_->Allocate((2 + std::ssize(slots)) * size + ResultCount(graph_)));
  backend_->Zero(lasting_.data(), lasting_.size());

  Floats next = lasting_.data();
  const auto take = [&] { return std::exchange(next, next + size); };
  weights_ = {.values = take(), .gradient = take()};
  arrays_ = {{"", weights_.values}};
  for (const std::string& slot : slots) {
    arrays_.push_back({Cat("optimizer/", slot, '/'), take()});
  }
  results_ = next;
  Upload(table_.InitialValues(options_.seed), weights_.values);
  return absl::OkStatus();
}

absl::Status Learner::Run(Pass& pass, const Batch& batch) {
  if (!step_memory_.data() || step_memory_.size() < pass.size()) {
    step_memory_ = {};  // First, so that the two never add to the peak.
    SL_ASSIGN_OR_RETURN(step_memory_, backend_->Allocate(pass.size()));
  }
  return pass.Run(batch, table_, weights_, step_memory_.data(), results_ + 1);
}

absl::StatusOr<Measurement> Learner::Measure(const Batch& batch,
                                             Pass::Goal goal) {
  SL_ASSIGN_OR_RETURN(Pass pass, Pass::Plan(graph_, *backend_, batch, goal));
  const bool training = goal == Pass::Goal::kGradients;
  if (training) backend_->Zero(weights_.gradient, table_.size());
  SL_RETURN_IF_ERROR(Run(pass, batch));
  if (training) backend_->Norm(table_.size(), weights_.gradient, results_);

  std::vector<float> results(ResultCount(graph_));
  SL_RETURN_IF_ERROR(backend_->Download(results_, absl::MakeSpan(results)));
  Measurement measured = {
      .count = pass.operand(graph_.output).extents.real_steps(),
      .sums = {results.begin() + 1, results.end()},
      .gradient_norm = training ? results[0] : 0};
  const bool loss_is_finite = std::isfinite(measured.sums[0]);
  if (!loss_is_finite || !std::isfinite(measured.gradient_norm)) {
    return BadData(graph_.loss_label, ": the ",
                   loss_is_finite ? "gradient" : "loss",
                   " is not finite after ", updates_, " steps, on the records ",
                   RealKeys(batch),
                   "; look for NaN or huge values in them, or lower the rate");
  }
  return measured;
}

absl::StatusOr<double> Learner::Step(const Batch& batch, double rate_scale) {
  SL_ASSIGN_OR_RETURN(const Measurement measured,
                      Measure(batch, Pass::Goal::kGradients));
  if (measured.count == 0) return 0.0;

  Update update = {.number = ++updates_,
                   .rate_scale = rate_scale,
                   .count = table_.size(),
                   .weights = weights_};
  if (options_.clip > 0 && measured.gradient_norm > options_.clip) {
    update.gradient_scale = options_.clip / measured.gradient_norm;
  }
  for (const Array& slot : absl::MakeSpan(arrays_).subspan(1)) {
    update.slots.push_back(slot.data);
  }
  options_.optimizer->Apply(*backend_, update);
  return measured.sums[0] / static_cast<double>(measured.count);
}

absl::StatusOr<Prediction> Learner::Predict(const Batch& batch, int node) {
  const FieldSpec& spec = graph_.nodes[node].spec;
  SL_RETURN_IF_ERROR(WithContext("Predict", ExpectFloats(spec)));
  SL_ASSIGN_OR_RETURN(Pass pass, Pass::Plan(graph_, *backend_, batch,
                                            Pass::Goal::kValue, node));
  SL_RETURN_IF_ERROR(Run(pass, batch));

  const Operand& value = pass.operand(node);
  const auto& [rows, steps, width, lengths] = value.extents;
  Tensor values(DType::kF32, HasSteps(spec) ? Shape{rows, steps, width}
                                            : Shape{rows, width});
  SL_RETURN_IF_ERROR(backend_->Download(
      value.values, absl::MakeSpan(reinterpret_cast<float*>(values.ref().data),
                                   value.extents.elements())));
  return Prediction{std::move(values), lengths};
}

absl::StatusOr<int64_t> Learner::PeakBytes(const Loader& loader,
                                           int64_t epoch) {
  int64_t largest = 0;
  for (int64_t step = 0, steps = loader.steps(epoch); step < steps; ++step) {
    SL_ASSIGN_OR_RETURN(const BatchLayout batch, loader.Plan(epoch, step));
    SL_ASSIGN_OR_RETURN(const Pass pass, Pass::Plan(graph_, *backend_, batch,
                                                    Pass::Goal::kGradients));
    largest = std::max(largest, pass.size());
  }
  return (lasting_.size() + largest) * ElementBytes(DType::kF32);
}

absl::StatusOr<TensorMap> Learner::Read(Contents contents) {
  TensorMap tensors;
  std::vector<float> values(table_.size());
  for (const Array& array : ArraysOf(contents)) {
    SL_RETURN_IF_ERROR(backend_->Download(array.data, absl::MakeSpan(values)));
    table_.Split(values, array.prefix, tensors);
  }
  return tensors;
}

absl::Status Learner::Write(const TensorMap& tensors, Contents contents) {
  const absl::Span<const Array> arrays = ArraysOf(contents);
  std::vector<std::vector<float>> values(arrays.size());
  for (size_t i = 0; i < arrays.size(); ++i) {
    SL_ASSIGN_OR_RETURN(values[i], table_.Gather(tensors, arrays[i].prefix));
  }
  for (const auto& entry : tensors) {
    const std::string& name = entry.first;
    const bool known = std::ranges::any_of(arrays, [&](const Array& array) {
      return name.starts_with(array.prefix) &&
             table_.Contains(name.substr(array.prefix.size()));
    });
    if (!known) return Invalid("the model has no weight ", Quote(name));
  }
  for (size_t i = 0; i < arrays.size(); ++i) Upload(values[i], arrays[i].data);
  return absl::OkStatus();
}

void Learner::Upload(const std::vector<float>& values, Floats to) {
  backend_->Upload({reinterpret_cast<const std::byte*>(values.data()),
                    values.size() * sizeof(float)},
                   to.As<std::byte>());
}

absl::Span<const Learner::Array> Learner::ArraysOf(Contents contents) const {
  return {arrays_.data(), contents == Contents::kWeights ? 1 : arrays_.size()};
}

}  // namespace shapeline::nn::internal
