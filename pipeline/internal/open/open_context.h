#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "shapeline/base/thread_pool.h"
#include "shapeline/pipeline/internal/open/index_file.h"
#include "shapeline/pipeline/internal/records/records.h"
#include "shapeline/pipeline/loader_options.h"
#include "shapeline/pipeline/report.h"

namespace shapeline::internal {

struct Node;

// What all stages share during one Open.
struct OpenContext {
  explicit OpenContext(const LoaderOptions& options)
      : options(options), pool(options.threads) {}

  const LoaderOptions& options;
  ThreadPool pool;
  Index trusted;
  Index index;                      // All that SaveIndex would write.
  Report report;                    // Its `skipped` holds the bad records.
  std::map<uint64_t, int> id_uses;  // Stages of the same structure share an id.
  std::map<const Node*, Records> opened;
  uint64_t location = 0;

  // Opens each node once, however many others use it.
  absl::StatusOr<Records> Open(const Node& node);
};

// One thread's tools for looking at records in Open.
struct Inspector {
  explicit Inspector(const std::shared_ptr<EpochContext>& epoch)
      : shortest(Purpose::kShortest, epoch),
        longest(Purpose::kLongest, epoch),
        load(Purpose::kLoad, epoch) {}

  Scratch shortest;
  Scratch longest;
  Scratch load;
  Counts counts;
  int worker = 0;
};

// The errors of bad records, by id.
using Faults = std::map<int64_t, absl::Status>;

// What one stage is given in Open.
class Opening {
 public:
  using Inspect = absl::FunctionRef<absl::Status(Inspector&, int64_t id)>;

  Opening(OpenContext& context, const Node& node, std::vector<Records> inputs);

  const Node& node() const { return node_; }
  const LoaderOptions& options() const { return context_.options; }
  std::vector<Records>& inputs() { return inputs_; }
  Records& input() { return inputs_.front(); }

  // For work on the calling thread.
  Inspector& inspector() { return inspector_; }

  // Calls `inspect` for each id below `count`, on all threads, and adds up what
  // they count.
  Faults ForEach(int64_t count, Inspect inspect, Counts& counts);
  Faults ForEach(int64_t count, Inspect inspect);

  // The records for which `keep`, called on all threads, is true. The others
  // are counted as `what`, unless that is empty.
  absl::StatusOr<Records> KeepIf(
      Records records, std::string_view what,
      absl::FunctionRef<bool(Inspector&, int64_t id)> keep);

  // Lists the bad records, which count towards skip_bad, and leaves them out.
  // So it does those that are marked in `dropped`, unless that is empty.
  Records Reject(Records records, const Faults& faults,
                 const std::vector<bool>& dropped = {});

  // Calls LoaderOptions::progress. It is for the calling thread, and may throw.
  void Tell(int64_t done, int64_t total) const;

  void Count(const Counts& counts);
  void Count(std::string_view what, int64_t count);

  // This stage's number on the StageClock.
  int AddTimer();

  // This stage's section of the trusted index, if it has this stamp; or else of
  // the cache, if `freshness` is given and matches too.
  std::optional<Section> Recall(uint64_t stamp,
                                std::optional<uint64_t> freshness);

  // Keeps a section for SaveIndex and, given `freshness`, in the cache.
  void Remember(const Section& section, std::optional<uint64_t> freshness);

  // Tells apart, in the cache, graphs that differ only in where their files
  // are. It holds for all stages opened from now on.
  void NoteLocation(std::string_view path);

 private:
  std::filesystem::path CachePath() const;

  OpenContext& context_;
  const Node& node_;
  std::vector<Records> inputs_;
  uint64_t section_key_;
  std::shared_ptr<EpochContext> epoch_;
  Inspector inspector_;
};

}  // namespace shapeline::internal
