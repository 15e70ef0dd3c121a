#include "shapeline/pipeline/internal/load/loader_core.h"

#include <utility>

#include "shapeline/base/cpu_count.h"
#include "shapeline/pipeline/internal/load/batch_maps.h"
#include "shapeline/pipeline/internal/open/open_graph.h"
#include "shapeline/pipeline/internal/plan/fixed_schedule.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline::internal {

namespace {

void WarnOfSharedWindows(LoaderCore& core, const EpochPlan& plan) {
  const std::string& shuffle = core.records->windowed_by;
  if (shuffle.empty()) return;
  const int64_t streams = plan.schedule().locality().streams;
  const int ranks = core.options.ranks;
  if (streams == 0) {
    core.report.warnings.push_back(
        Cat(shuffle,
            ": a later stage reorders or cuts its windows, so reads "
            "are not shard-local; move the Shuffle after that stage"));
  } else if (streams % ranks != 0) {
    core.report.warnings.push_back(
        Cat(shuffle, ": ", ranks, " ranks do not divide its ",
            CountOf(streams, "stream"),
            ", so several ranks fetch each window; set `streams` to a "
            "multiple of ",
            ranks));
  }
}

}  // namespace

absl::StatusOr<std::shared_ptr<LoaderCore>> LoaderCore::Open(
    const Node& root, LoaderOptions options) {
  auto core = std::make_shared<LoaderCore>();
  core->elastic = options.threads != 1;
  SL_ASSIGN_OR_RETURN(core->options, Resolve(std::move(options)));
  core->storage = std::make_shared<Storage>(core->options.storage,
                                            core->options.index_cache);
  const StorageScope scope(core->storage);
  core->storage->set_measuring(true);
  SL_ASSIGN_OR_RETURN(OpenedGraph graph,
                      OpenGraph(root, core->options, core->elastic));
  core->storage->set_measuring(false);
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
  core->loaded_spec =
      std::make_shared<Spec>(AddFieldsOfBatchMaps(*core->spec, records));
  core->records = std::make_shared<Records>(std::move(records));
  core->index = std::move(graph.index);
  core->report = std::move(graph.report);
  core->load_counts = std::move(graph.load_counts);
  core->bad_records = std::move(graph.bad_records);
  SL_ASSIGN_OR_RETURN(const auto plan, core->PlanOf(0));
  if (plan->schedule().size() == 0) {
    return BadData(plan->stage(), " leaves no batches");
  }
  WarnOfSharedWindows(*core, *plan);
  return core;
}

absl::StatusOr<std::shared_ptr<const EpochPlan>> LoaderCore::PlanOf(
    int64_t epoch) {
  LoaderState start = state;
  start.epoch = epoch;
  start.consumed = 0;
  if (last_plan == nullptr || last_plan->start() != start) {
    last_plan.reset();
    SL_RETURN_IF_ERROR(Guard([&] {
      last_plan = std::make_shared<EpochPlan>(spec, loaded_spec, records, start,
                                              options.rank, options.ranks);
      return absl::OkStatus();
    }));
  }
  return last_plan;
}

void AddToReport(const Storage& storage, Report& report) {
  report.storage = storage.client().counts();
  for (std::string& warning : storage.Warnings()) {
    report.warnings.push_back("storage: " + std::move(warning));
  }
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
  const StorageOptions& storage = options.storage;
  if (options.index_cache_bytes < 0 || storage.read_ahead_bytes < 0 ||
      storage.retries < 0 || storage.disk_cache_bytes < 0) {
    return Invalid(
        "index_cache_bytes and the numbers in `storage` cannot be negative");
  }
  if (options.threads == 0) options.threads = AvailableCpus();
  return options;
}

}  // namespace shapeline::internal
