#include "shapeline/pipeline/internal/load/loader_core.h"

#include <algorithm>
#include <utility>

#include "shapeline/base/cpu_count.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/graph/batching.h"
#include "shapeline/pipeline/internal/graph/node.h"
#include "shapeline/pipeline/internal/map/bound_op.h"
#include "shapeline/pipeline/internal/open/bounds.h"

namespace shapeline::internal {
namespace {

// The spec with the bounds that the data has.
Spec Tighten(Opening& opening, Spec spec, const Records& records,
             const Batching& batching) {
  const int first = spec.batched ? 1 : 0;
  for (size_t field = 0; field < spec.fields.size(); ++field) {
    if (!spec.batched) ForgetPartLengths(spec.fields[field]);
    std::vector<Axis>& axes = spec.fields[field].axes;
    if (spec.batched && axes[0].has_lengths()) {
      AxisAccess::Bound(axes[0], 1, std::min(axes[0].max(), batching.max_rows));
    }
    if (batching.lanes) {
      const int ranks = opening.options().ranks;
      axes[0] = (axes[0].max() + ranks - 1) / ranks;
    }
    if (std::none_of(axes.begin() + first, axes.end(),
                     std::mem_fn(&Axis::has_lengths))) {
      continue;
    }
    const Bounds bounds =
        FindBounds(opening, *records.columns[field], records.count);
    for (int index = 0; index < bounds.longest.rank(); ++index) {
      Axis& axis = axes[first + index];
      if (!axis.has_lengths()) continue;
      int64_t max = bounds.longest[index];
      for (const ForcedLength& forced : batching.longest) {
        if (forced.variable != AxisAccess::Variable(axis)) continue;
        max = std::max(max, forced.length * AxisAccess::Multiple(axis));
      }
      AxisAccess::Bound(axis, bounds.shortest[index], max);
    }
  }
  return spec;
}

}  // namespace

absl::StatusOr<std::shared_ptr<const EpochPlan>> LoaderCore::PlanOf(
    int64_t epoch) {
  LoaderState start = state;
  start.epoch = epoch;
  start.consumed = 0;
  if (last_plan_ == nullptr || last_plan_->start() != start) {
    last_plan_.reset();
    SL_RETURN_IF_ERROR(Guard([&] {
      last_plan_ = std::make_shared<EpochPlan>(spec, records, start,
                                               options.rank, options.ranks);
      return absl::OkStatus();
    }));
  }
  return last_plan_;
}

absl::StatusOr<std::shared_ptr<LoaderCore>> OpenGraph(const Node& root,
                                                      LoaderOptions options) {
  auto core = std::make_shared<LoaderCore>();
  SL_ASSIGN_OR_RETURN(core->options, Resolve(std::move(options)));
  OpenContext context(core->options);
  if (const std::string& path = core->options.trusted_index; !path.empty()) {
    absl::StatusOr<Index> index = ReadIndex(path);
    SL_RETURN_IF_ERROR(
        WithContext(Cat("the index ", Quote(path)), index.status()));
    context.trusted = *std::move(index);
  }

  absl::StatusOr<Records> records = context.Open(root);
  if (const std::vector<std::string>& bad = context.report.skipped;
      std::ssize(bad) > core->options.skip_bad) {
    return BadData(
        ListLines(bad.size() == 1 ? "bad record" : "bad records", bad),
        "\nMend them, or set skip_bad (--skip-bad) to ", bad.size(),
        " to go on without them.", records.ok() ? "" : "\n",
        records.status().message());
  }
  SL_RETURN_IF_ERROR(records.status());
  if (!records->emptied_by.empty()) {
    return BadData(records->emptied_by, " leaves no records");
  }
  const Batching batching = records->batching.value_or(
      FixedBatching(root.label, records->order, 1, Remainder::kShort));
  records->batching = batching;

  Opening opening(context, root, {});
  core->spec =
      std::make_shared<Spec>(Tighten(opening, root.spec, *records, batching));
  core->state = {.seed = core->options.seed,
                 .graph_fingerprint = root.id,
                 .data_fingerprint = records->fingerprint};
  core->records = std::make_shared<Records>(*std::move(records));
  core->index = std::move(context.index);
  core->report = std::move(context.report);
  core->stage_seconds.resize(core->report.stage_times.size());
  core->pool = std::make_shared<BatchPool>(
      Lookahead(core->options, *core->spec).batches());
  SL_ASSIGN_OR_RETURN(const auto plan, core->PlanOf(0));
  if (plan->schedule().size() == 0) {
    return BadData(batching.stage, " leaves no batches");
  }
  core->options.progress = nullptr;  // What it holds need not outlive Open.
  return core;
}

absl::StatusOr<LoaderOptions> Resolve(LoaderOptions options) {
  if (options.rank < 0 || options.rank >= options.ranks) {
    return Invalid("rank ", options.rank, " is not among ", options.ranks,
                   " ranks");
  }
  if (options.threads < 0 || options.prefetch_bytes < 0 ||
      options.skip_bad < 0) {
    return Invalid("threads, prefetch_bytes and skip_bad cannot be negative");
  }
  if (options.threads == 0) options.threads = AvailableCpus();
  return options;
}

absl::Status SkipBad(const absl::Status& error, const LoaderOptions& options,
                     Report& report) {
  if (std::ssize(report.skipped) >= options.skip_bad) {
    return {error.code(), Cat(error.message(),
                              "\nMend it, or raise skip_bad (--skip-bad) from ",
                              options.skip_bad, " to go on without it.")};
  }
  report.skipped.emplace_back(error.message());
  return absl::OkStatus();
}

}  // namespace shapeline::internal
