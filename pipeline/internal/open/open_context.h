#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "shapeline/base/thread_pool.h"
#include "shapeline/pipeline/internal/graph/node.h"
#include "shapeline/pipeline/internal/open/index_store.h"
#include "shapeline/pipeline/internal/records/bad_records.h"
#include "shapeline/pipeline/internal/records/load_counts.h"
#include "shapeline/pipeline/internal/records/records.h"
#include "shapeline/pipeline/loader_options.h"
#include "shapeline/pipeline/report.h"
#include "shapeline/storage/internal/file_log.h"

namespace shapeline::internal {

class ValueStore;

// How many threads may work on slow storage, and how many may only ask it for
// headers and stamps.
inline constexpr int kMostWorkingThreads = 32;
inline constexpr int kMostAskingThreads = 256;

// What all stages share during one Open.
struct OpenState {
  const LoaderOptions& options;
  IndexStore index;
  // Whether threads may be added to wait for slow storage.
  bool elastic;
  ThreadPool pool{options.threads};
  BadRecords bad_records{options};
  Report report = {};
  std::shared_ptr<LoadCounts> load_counts = std::make_shared<LoadCounts>();
};

// One thread's tools for looking at records in Open.
struct OpenWorker {
  explicit OpenWorker(const std::shared_ptr<EpochContext>& epoch,
                      FileLog* file_log = nullptr)
      : shortest(Purpose::kShortest, epoch),
        longest(Purpose::kLongest, epoch),
        load(Purpose::kLoad, epoch, {nullptr, nullptr, file_log}) {}

  Scratch shortest;
  Scratch longest;
  Scratch load;
  Counts counts;
  int index = 0;
};

// The errors of bad records, by id.
using RecordErrors = std::map<int64_t, absl::Status>;

// What one stage is given in Open.
class OpenContext {
 public:
  using Check = absl::FunctionRef<absl::Status(OpenWorker&, int64_t id)>;

  OpenContext(OpenState& state, const Node& node, const StageHashes& hashes,
              std::vector<Records> inputs,
              std::vector<const Node*> input_nodes = {},
              std::shared_ptr<ValueStore> value_store = nullptr);

  const Node& node() const { return node_; }
  const StageHashes& hashes() const { return hashes_; }
  const LoaderOptions& options() const { return state_.options; }
  std::vector<Records>& inputs() { return inputs_; }
  Records& input() { return inputs_.front(); }
  // The stages that `inputs` come from: the node's inputs, unless it flattens.
  const std::vector<const Node*>& input_nodes() const { return input_nodes_; }

  IndexStore& index() { return state_.index; }
  uint64_t section_key() const { return section_key_; }

  // The folder of the Cache that is this stage or follows it, or null.
  const std::shared_ptr<ValueStore>& value_store() const {
    return value_store_;
  }

  // How many threads a pass may come to, if it allows `most`.
  int threads(int most = kMostWorkingThreads) const;

  // For work on the calling thread.
  OpenWorker& worker() { return worker_; }

  // Calls `check` for each record, on all threads, and reports what they count.
  // It stops at a fatal error, and returns that.
  absl::StatusOr<RecordErrors> ForEach(const Records& records, Check check);

  // The same, but the counts go to `counts`; and the files that are read go to
  // `logs`, if that has one for each of the `threads`.
  absl::StatusOr<RecordErrors> ForEach(const Records& records, Check check,
                                       int threads, Counts& counts,
                                       absl::Span<FileLog> logs);

  // Calls `body` for runs of the numbers below `count`, on all threads, until
  // one returns false. It reports the progress, and `body` must not throw.
  void ForEachRun(int64_t count, int threads,
                  absl::FunctionRef<bool(int thread, Interval run)> body);

  // The records for which `keep`, called on all threads, is true. The others
  // are counted as `what`, unless that is empty. Every error of `keep` is
  // fatal.
  absl::StatusOr<Records> KeepIf(
      Records records, std::string_view what,
      absl::FunctionRef<absl::StatusOr<bool>(OpenWorker&, int64_t id)> keep);

  // Lists the bad records, which count towards skip_bad, and leaves them out.
  // So it does those that are marked in `dropped`, unless that is empty.
  Records Reject(Records records, const RecordErrors& errors,
                 const std::vector<bool>& dropped = {});

  // The same for rising ids, whose errors are made only if they will be shown.
  Records Reject(Records records, Selection bad,
                 absl::FunctionRef<absl::Status(int64_t id)> error,
                 const std::vector<bool>& dropped = {});

  bool IsFatal(const absl::Status& error) const {
    return state_.bad_records.IsFatal(error);
  }

  // Calls LoaderOptions::progress. It is for the calling thread, and may throw.
  void ReportProgress(int64_t done, int64_t total) const;

  void Count(const Counts& counts);
  void Count(std::string_view what, int64_t count);
  void Warn(std::string_view warning);

  const std::shared_ptr<LoadCounts>& load_counts() const {
    return state_.load_counts;
  }

  // This stage's number on the StageClock.
  int AddTimer();

 private:
  std::string Name(const Records& records, int64_t id);

  OpenState& state_;
  const Node& node_;
  StageHashes hashes_;
  std::vector<Records> inputs_;
  std::vector<const Node*> input_nodes_;
  std::shared_ptr<ValueStore> value_store_;
  uint64_t section_key_;
  std::shared_ptr<EpochContext> epoch_;
  OpenWorker worker_;
};

}  // namespace shapeline::internal
