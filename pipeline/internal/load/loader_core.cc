#include "shapeline/pipeline/internal/load/loader_core.h"

#include <utility>

#include "shapeline/base/cpu_count.h"
#include "shapeline/pipeline/internal/open/open_graph.h"
#include "shapeline/pipeline/internal/plan/fixed_schedule.h"

namespace shapeline::internal {

absl::StatusOr<std::shared_ptr<LoaderCore>> LoaderCore::Open(
    const Node& root, LoaderOptions options) {
  auto core = std::make_shared<LoaderCore>();
  SL_ASSIGN_OR_RETURN(core->options, Resolve(std::move(options)));
  SL_ASSIGN_OR_RETURN(OpenedGraph graph, OpenGraph(root, core->options));
  core->options.progress = nullptr;  // What it holds need not outlive Open.
  Records& records = graph.records;
  if (!records.batching) {
    records.batching =
        FixedBatching(root.label, records.order, 1, Remainder::kShort);
  }
  core->state = {.seed = core->options.seed,
                 .graph_fingerprint = root.id,
                 .data_fingerprint = records.fingerprint,
                 .options_fingerprint = graph.options_fingerprint};
  core->spec = std::make_shared<Spec>(std::move(graph.spec));
  core->records = std::make_shared<Records>(std::move(records));
  core->index = std::move(graph.index);
  core->report = std::move(graph.report);
  core->bad_records = std::move(graph.bad_records);
  SL_ASSIGN_OR_RETURN(const auto plan, core->PlanOf(0));
  if (plan->schedule().size() == 0) {
    return BadData(plan->stage(), " leaves no batches");
  }
  return core;
}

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

}  // namespace shapeline::internal
