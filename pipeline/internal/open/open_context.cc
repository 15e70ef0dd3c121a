#include "shapeline/pipeline/internal/open/open_context.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <utility>

#include "shapeline/pipeline/internal/records/record_names.h"
#include "shapeline/storage/internal/parallel.h"

namespace shapeline::internal {

OpenContext::OpenContext(OpenState& state, const Node& node,
                         const StageHashes& hashes, std::vector<Records> inputs,
                         std::vector<const Node*> input_nodes,
                         std::shared_ptr<ValueStore> value_store)
    : state_(state),
      node_(node),
      hashes_(hashes),
      inputs_(std::move(inputs)),
      input_nodes_(std::move(input_nodes)),
      value_store_(std::move(value_store)),
      section_key_(state.index.NewKey(node.id)),
      epoch_(std::make_shared<EpochContext>(state.options.seed)),
      worker_(epoch_) {}

int OpenContext::threads(int most) const {
  return std::max(state_.pool.threads(), state_.elastic ? most : 1);
}

absl::StatusOr<RecordErrors> OpenContext::ForEach(const Records& records,
                                                  Check check) {
  Counts counts;
  absl::StatusOr<RecordErrors> errors =
      ForEach(records, check, threads(), counts, {});
  Count(counts);
  return errors;
}

absl::StatusOr<RecordErrors> OpenContext::ForEach(const Records& records,
                                                  Check check, int threads,
                                                  Counts& counts,
                                                  absl::Span<FileLog> logs) {
  std::vector<std::unique_ptr<OpenWorker>> workers(threads);
  std::vector<RecordErrors> found(threads);
  std::vector<RecordErrors> fatal(threads);
  std::atomic<bool> stopped = false;
  // Ranks that share a cache folder start apart, and so split the work.
  const int64_t first =
      value_store_ ? records.count / options().ranks * options().rank : 0;
  ForEachRun(records.count, threads, [&](int thread, Interval run) {
    std::unique_ptr<OpenWorker>& worker = workers[thread];
    for (int64_t i = run.begin; i < run.end && !stopped; ++i) {
      const int64_t id =
          first + i - (first + i < records.count ? 0 : records.count);
      absl::Status status = Guard([&] {
        if (worker == nullptr) {
          worker = std::make_unique<OpenWorker>(
              epoch_, logs.empty() ? nullptr : &logs[thread]);
          worker->index = thread;
        }
        return check(*worker, id);
      });
      if (status.ok()) continue;
      const bool is_fatal = state_.bad_records.IsFatal(status);
      (is_fatal ? fatal : found)[thread].emplace(id, std::move(status));
      if (is_fatal) stopped = true;
    }
    return !stopped;
  });
  for (int thread = 0; thread < threads; ++thread) {
    if (thread > 0) found[0].merge(found[thread]);
    if (thread > 0) fatal[0].merge(fatal[thread]);
    if (workers[thread] == nullptr) continue;
    for (const auto& [what, total] : workers[thread]->counts.totals()) {
      counts.Add(what, total);
    }
  }
  if (!stopped) return std::move(found[0]);
  const auto& error = *fatal[0].begin();
  return WithRecord(error.second, "",
                    [&] { return Name(records, error.first); });
}

void OpenContext::ForEachRun(int64_t count, int threads,
                             absl::FunctionRef<bool(int, Interval)> body) {
  std::atomic<int64_t> done = 0;
  std::atomic<bool> stopped = false;
  std::exception_ptr thrown;
  const auto run = [&](int thread, int64_t begin, int64_t end) {
    if (!body(thread, {begin, end})) stopped = true;
    const int64_t so_far = done += end - begin;
    try {
      if (thread == 0 && !stopped && so_far < count)
        ReportProgress(so_far, count);
    } catch (...) {  // The pool cannot pass it on.
      thrown = std::current_exception();
      stopped = true;
    }
    return !stopped;
  };
  ForEachRunOnStorage(state_.pool, threads, count, run);
  if (thrown) std::rethrow_exception(thrown);
  if (count > 0 && !stopped) ReportProgress(count, count);
}

absl::StatusOr<Records> OpenContext::KeepIf(
    Records records, std::string_view what,
    absl::FunctionRef<absl::StatusOr<bool>(OpenWorker&, int64_t)> keep) {
  std::vector<uint8_t> kept(records.count);
  // A function that cannot answer is a mistake in the program.
  const auto ask = [&](OpenWorker& worker, int64_t id) {
    return MarkFatal(Guard([&] {
      SL_ASSIGN_OR_RETURN(kept[id], keep(worker, id));
      return absl::OkStatus();
    }));
  };
  SL_RETURN_IF_ERROR(ForEach(records, ask).status());
  Selection selection;
  for (int64_t id = 0; id < records.count; ++id) {
    if (kept[id] != 0) selection.Add(id);
  }
  if (!what.empty()) Count(what, records.count - selection.size());
  return Subset(std::move(records), std::move(selection));
}

Records OpenContext::Reject(Records records, const RecordErrors& errors,
                            const std::vector<bool>& dropped) {
  Selection bad;
  for (const auto& [id, error] : errors) bad.Add(id);
  return Reject(
      std::move(records), std::move(bad),
      [&](int64_t id) { return errors.at(id); }, dropped);
}

Records OpenContext::Reject(Records records, Selection bad,
                            absl::FunctionRef<absl::Status(int64_t)> error,
                            const std::vector<bool>& dropped) {
  Selection valid;
  const auto keep = [&](int64_t begin, int64_t end) {
    if (dropped.empty()) return valid.Add(begin, end);
    for (int64_t id = begin; id < end; ++id) {
      if (!dropped[id]) valid.Add(id);
    }
  };
  int64_t next = 0;
  for (int64_t i = 0; i < bad.size(); ++i) {
    const int64_t id = bad[i];
    state_.bad_records.Add([&] {
      return WithRecord(error(id), node_.label,
                        [&] { return Name(records, id); });
    });
    keep(std::exchange(next, id + 1), id);
  }
  keep(next, records.count);
  if (bad.size() > 0) {
    records.skipped.insert(std::make_shared<SkippedRecords>(
        SkippedRecords{records.keys, std::move(bad)}));
  }
  return Subset(std::move(records), std::move(valid));
}

void OpenContext::ReportProgress(int64_t done, int64_t total) const {
  if (options().progress) options().progress({node_.label, done, total});
}

void OpenContext::Count(const Counts& counts) {
  for (const auto& [what, total] : counts.totals()) Count(what, total);
}

void OpenContext::Count(std::string_view what, int64_t count) {
  if (count == 0) return;
  state_.report.counts.push_back({node_.label, std::string(what), count});
}

void OpenContext::Warn(std::string_view warning) {
  state_.report.warnings.push_back(Cat(node_.label, ": ", warning));
}

int OpenContext::AddTimer() {
  state_.report.stage_times.push_back({node_.label});
  return static_cast<int>(state_.report.stage_times.size()) - 1;
}

std::string OpenContext::Name(const Records& records, int64_t id) {
  return NameRecord(records.keys, records.columns, worker_.longest, {id});
}

}  // namespace shapeline::internal
