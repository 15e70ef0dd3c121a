// A learner's lasting memory, and what it knows of an epoch in advance.
#include "shapeline/train/internal/step/learner.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/interface/trainer.h"
#include "shapeline/train/internal/graph/optimizer.h"

namespace shapeline::nn::internal {
namespace {

using shapeline::internal::HasDeferredLength;
using shapeline::internal::HasRandomLength;
using shapeline::internal::PreviewLengths;

// Whether `test` holds for an axis of any of these fields.
bool AnyAxis(const Spec& spec, const std::vector<std::string>& fields,
             bool (*test)(const Axis&)) {
  return std::ranges::any_of(spec.fields, [&](const FieldSpec& field) {
    return std::ranges::count(fields, field.name) > 0 &&
           std::ranges::any_of(field.axes, test);
  });
}

std::vector<std::string> InputFields(const Computation& computation) {
  std::vector<std::string> fields;
  for (const int index : computation.order) {
    const Node& node = computation.graph.nodes[index];
    if (!node.layer) fields.push_back(node.spec.name);
  }
  return fields;
}

// Whether the model's own spec shows that no record can be at fault.
bool IsProven(const Computation& computation, const Spec& spec) {
  const Graph& graph = computation.graph;
  for (const int index : computation.order) {
    const Node& node = graph.nodes[index];
    if (node.layer) continue;
    const absl::StatusOr<FieldSpec> field = spec.Find(node.spec.name);
    if (!field.ok() || field->rank() != node.spec.rank() ||
        !AreEquallyLong(node.spec, *field) ||
        std::ranges::any_of(field->axes, [&](const Axis& axis) {
          return axis.max() > computation.backend.max_steps();
        })) {
      return false;
    }
  }
  return LabelFields(graph).empty() &&
         std::ranges::all_of(graph.Matches(computation.order, /*losses=*/true),
                             [&](const Match& match) {
                               return AreEquallyLong(graph.nodes[match.a].spec,
                                                     graph.nodes[match.b].spec);
                             });
}

}  // namespace

struct Learner::Survey {
  int64_t peak_bytes = 0;
  std::vector<BadRecord> faults = {};
};

Learner::Learner(const Graph& graph, std::shared_ptr<Backend> backend,
                 TrainerOptions options)
    : graph_(graph),
      table_(graph),
      options_(std::move(options)),
      backend_(std::move(backend)),
      training_(Computation::Losses(graph_, *backend_, /*training=*/true)),
      position_{.seed = options_.seed},
      skips_(options_.skip_bad) {}

int64_t Learner::ResultCount() const {
  return kFirstSum + kSumsPerLoss * std::ssize(graph_.objectives);
}

absl::Status Learner::Initialize() {
  const std::vector<std::string> slots = options_.optimizer->Slots();
  const int64_t size = table_.size();
  const int64_t all = Aligned((2 + std::ssize(slots)) * size + ResultCount());
  if (!Budget{options_.memory_limit}.Allows(all)) {
    return absl::ResourceExhaustedError(
        Cat("Trainer: the weights, their gradients and the optimizer's state "
            "need ",
            all * kFloatBytes, " bytes, but memory_limit (--memory-limit) is ",
            options_.memory_limit));
  }
  SL_ASSIGN_OR_RETURN(lasting_, backend_->Allocate(all));
  backend_->Zero(lasting_.data(), lasting_.size());

  Floats next = lasting_.data();
  const auto take = [&] { return std::exchange(next, next + size); };
  weights_.values = take();
  arrays_ = {{"", weights_.values}};
  for (const std::string& slot : slots) {
    arrays_.push_back({Cat("optimizer/", slot, '/'), take()});
  }
  weights_.gradient = take();
  results_ = next;
  Upload(table_.InitialValues(options_.seed), weights_.values);
  SL_RETURN_IF_ERROR(ranks().ExpectSame(
      shapeline::internal::HashOf(options_.seed, all,
                                  backend_->has_device_memory()),
      "their trainers' seed, model, optimizer or kind of device"));
  if (ranks().count() > 1) {
    SL_ASSIGN_OR_RETURN(device_all_reduce_, backend_->MakeAllReduce(ranks()));
  }
  return absl::OkStatus();
}

std::optional<Batch> Learner::Peek(const BatchSource& source) const {
  const auto* const loader = dynamic_cast<const Loader*>(&source);
  if (!stages() || loader == nullptr) return std::nullopt;
  return shapeline::internal::LoaderAccess::Peek(*loader);
}

absl::Status Learner::CheckShare(const Loader& loader) const {
  const LoaderOptions& opened =
      shapeline::internal::LoaderAccess::Options(loader);
  if (ranks().count() == 1 ||
      (opened.rank == ranks().rank() && opened.ranks == ranks().count())) {
    return absl::OkStatus();
  }
  return Invalid("the loader is for rank ", opened.rank, " of ", opened.ranks,
                 ", but the trainer for rank ", ranks().rank(), " of ",
                 ranks().count(),
                 "; give Open the communicator's rank and ranks");
}

absl::Status Learner::CheckLanes(const Spec& spec) const {
  if (spec.row_order == RowOrder::kContinuing) return absl::OkStatus();
  for (const Node& node : graph_.nodes) {
    if (node.state_width() == 0) continue;
    return Invalid(node.label,
                   ": it is stateful, but the batch's rows do not continue "
                   "those of the last; batch with Dataset::Lanes, or give "
                   "BatchParts::resets");
  }
  return absl::OkStatus();
}

absl::StatusOr<Learner::Survey> Learner::SurveyEpoch(
    const Computation& computation, const Loader& loader, int64_t epoch,
    PreviewLengths lengths) {
  SL_RETURN_IF_ERROR(CheckLanes(loader.spec()));
  const Fields labels = LabelFields(graph_);
  Survey survey;
  int64_t staged = 0;
  for (int64_t step = 0, steps = loader.steps(epoch); step < steps; ++step) {
    SL_ASSIGN_OR_RETURN(const Batch batch,
                        shapeline::internal::LoaderAccess::Preview(
                            loader, epoch, step, labels, lengths));
    const Budget budget = {
        options_.memory_limit,
        lasting_.size() +
            CarriedState::SizeFor(graph_, computation.order, batch.rows())};
    SL_ASSIGN_OR_RETURN(const StepPlan plan,
                        PlanStep(computation, batch, budget));
    survey.peak_bytes =
        std::max(survey.peak_bytes, budget.BytesWith(plan.size));
    survey.faults.insert(survey.faults.end(), plan.bad_records.begin(),
                         plan.bad_records.end());
    if (stages())
      staged = std::max(staged, Staging::SizeFor(computation, batch));
  }
  survey.peak_bytes += staged * kFloatBytes;
  return survey;
}

absl::Status Learner::Check(const Loader& loader, bool training) {
  SL_RETURN_IF_ERROR(CheckShare(loader));
  LoaderState start = loader.state();
  start.consumed = 0;
  if (start == last_checked_) return absl::OkStatus();
  const Computation computation =
      Computation::Losses(graph_, *backend_, training);
  const Spec& spec = loader.spec();
  const std::vector<std::string> inputs = InputFields(computation);
  // Of late lengths the plan has just bounds, whose faults may be none.
  if (AnyAxis(spec, inputs, HasDeferredLength) ||
      (options_.memory_limit == 0 && IsProven(computation, spec))) {
    SL_RETURN_IF_ERROR(CheckLanes(spec));
    SL_ASSIGN_OR_RETURN(const BatchLayout first, loader.Plan(start.epoch, 0));
    return Feed::Of(graph_, computation.order, first).status();
  }
  SL_ASSIGN_OR_RETURN(
      Survey survey,
      SurveyEpoch(computation, loader, start.epoch, PreviewLengths::kPlanned));
  if (AnyAxis(spec, inputs, HasRandomLength) &&
      !AnyAxis(spec, LabelFields(graph_), HasRandomLength)) {
    for (const PreviewLengths worst :
         {PreviewLengths::kShortest, PreviewLengths::kLongest}) {
      SL_ASSIGN_OR_RETURN(const Survey more,
                          SurveyEpoch(computation, loader, start.epoch, worst));
      for (const auto& [record, message] : more.faults) {
        survey.faults.push_back(
            {record, Cat(message, " (in the worst case of a random length)")});
      }
    }
  }
  SL_RETURN_IF_ERROR(skips_.Admit(survey.faults));
  if (training) last_checked_ = start;
  return absl::OkStatus();
}

absl::StatusOr<int64_t> Learner::PeakBytes(const Loader& loader,
                                           int64_t epoch) {
  SL_ASSIGN_OR_RETURN(
      const Survey survey,
      SurveyEpoch(training_, loader, epoch, PreviewLengths::kPlanned));
  return survey.peak_bytes;
}

absl::StatusOr<TensorMap> Learner::Read(Contents contents) {
  TensorMap tensors;
  std::vector<float> values(table_.size());
  for (const Array& array : ArraysOf(contents)) {
    SL_RETURN_IF_ERROR(backend_->Download(array.data, absl::MakeSpan(values)));
    table_.Split(values, array.prefix, tensors);
  }
  if (contents == Contents::kAll) {
    SL_RETURN_IF_ERROR(
        training_state_.Read(*backend_, ranks(), graph_, tensors));
  }
  return tensors;
}

absl::Status Learner::Write(TensorMap tensors, Contents contents) {
  const absl::Span<const Array> arrays = ArraysOf(contents);
  std::vector<std::vector<float>> values(arrays.size());
  for (size_t i = 0; i < arrays.size(); ++i) {
    SL_ASSIGN_OR_RETURN(values[i], table_.Gather(tensors, arrays[i].prefix));
  }
  if (contents == Contents::kAll) {
    SL_RETURN_IF_ERROR(training_state_.Write(graph_, tensors));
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
