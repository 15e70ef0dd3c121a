#include "shapeline/train/internal/run/preflight.h"

#include <algorithm>
#include <string>

#include "shapeline/train/internal/run/sources.h"
#include "shapeline/train/internal/step/staging.h"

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

// Whether the specs alone show that the model can take every record.
bool NoRecordCanFail(const Computation& computation, const Spec& spec) {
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

absl::StatusOr<Preflight::DryRun> Preflight::DryRunEpoch(
    const Computation& computation, const Loader& loader, int64_t epoch,
    PreviewLengths lengths) const {
  SL_RETURN_IF_ERROR(CheckLanes(config_.graph, loader.spec()));
  const Fields labels = LabelFields(config_.graph);
  DryRun dry_run;
  int64_t staged = 0;
  const int64_t steps = loader.steps(epoch);
  if (steps == 0) {
    // A loader that fails to plan also says 0, and only Plan says why.
    const absl::Status planned = loader.Plan(epoch, 0).status();
    if (!absl::IsOutOfRange(planned)) SL_RETURN_IF_ERROR(planned);
  }
  for (int64_t step = 0; step < steps; ++step) {
    SL_ASSIGN_OR_RETURN(const Batch batch,
                        shapeline::internal::LoaderAccess::Preview(
                            loader, epoch, step, labels, lengths));
    const Budget budget = {
        config_.options.memory_limit,
        parameters_.size() + CarriedState::SizeFor(config_.graph,
                                                   computation.order,
                                                   batch.rows())};
    SL_ASSIGN_OR_RETURN(const StepPlan plan,
                        PlanStep(computation, batch, budget));
    dry_run.peak_bytes =
        std::max(dry_run.peak_bytes, budget.BytesWith(plan.size));
    dry_run.bad_records.insert(dry_run.bad_records.end(),
                               plan.bad_records.begin(),
                               plan.bad_records.end());
    if (config_.uploads_ahead())
      staged = std::max(staged, Staging::SizeFor(computation, batch));
  }
  dry_run.peak_bytes += staged * kFloatBytes;
  return dry_run;
}

absl::Status Preflight::Check(const Loader& loader, bool training) {
  SL_RETURN_IF_ERROR(CheckLoaderRank(loader, config_.ranks()));
  LoaderState start = loader.state();
  start.consumed = 0;
  if (start == last_checked_) return absl::OkStatus();
  const Computation computation =
      Computation::Losses(config_.graph, *config_.backend, training);
  const Spec& spec = loader.spec();
  const std::vector<std::string> inputs = InputFields(computation);
  // Of late lengths the plan has just bounds, which may fail where the record
  // would not.
  if (AnyAxis(spec, inputs, HasDeferredLength) ||
      (config_.options.memory_limit == 0 &&
       NoRecordCanFail(computation, spec))) {
    SL_RETURN_IF_ERROR(CheckLanes(config_.graph, spec));
    SL_ASSIGN_OR_RETURN(const BatchLayout first, loader.Plan(start.epoch, 0));
    return Feed::Of(config_.graph, computation.order, first).status();
  }
  SL_ASSIGN_OR_RETURN(
      DryRun dry_run,
      DryRunEpoch(computation, loader, start.epoch, PreviewLengths::kPlanned));
  if (AnyAxis(spec, inputs, HasRandomLength) &&
      !AnyAxis(spec, LabelFields(config_.graph), HasRandomLength)) {
    for (const PreviewLengths worst :
         {PreviewLengths::kShortest, PreviewLengths::kLongest}) {
      SL_ASSIGN_OR_RETURN(const DryRun more,
                          DryRunEpoch(computation, loader, start.epoch, worst));
      for (const BadRecord& bad : more.bad_records) {
        dry_run.bad_records.push_back(
            {bad.id,
             Cat(bad.message, " (in the worst case of a random length)")});
      }
    }
  }
  SL_RETURN_IF_ERROR(skips_.Admit(dry_run.bad_records));
  if (training) last_checked_ = start;
  return absl::OkStatus();
}

absl::StatusOr<int64_t> Preflight::PeakBytes(const Loader& loader,
                                             int64_t epoch) const {
  const Computation training =
      Computation::Losses(config_.graph, *config_.backend, /*training=*/true);
  SL_ASSIGN_OR_RETURN(
      const DryRun dry_run,
      DryRunEpoch(training, loader, epoch, PreviewLengths::kPlanned));
  return dry_run.peak_bytes;
}

}  // namespace shapeline::nn::internal
