// A stream is a chain of sinks, each of which pushes to the next.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "shapeline/pipeline/internal/graph/node.h"
#include "shapeline/pipeline/internal/load/range_control.h"
#include "shapeline/pipeline/internal/plan/batch_data.h"
#include "shapeline/pipeline/internal/records/bad_records.h"
#include "shapeline/pipeline/stream.h"
#include "shapeline/storage/internal/storage.h"

namespace shapeline::internal {

// A record, a bad record or a batch.
struct StreamItem {
  Key key = {};
  std::vector<Tensor> fields = {};
  // By field, the true lengths of padded frames.
  std::map<int, std::vector<int64_t>> part_lengths = {};
  absl::Status error = {};
  std::shared_ptr<BatchData> batch = {};

  // The bad record that this one is, for `cause`.
  StreamItem Failed(std::string_view stage, const absl::Status& cause) const;
};

// One thread at a time calls a sink.
class Sink {
 public:
  virtual ~Sink() = default;

  // Returns false if no more is wanted.
  virtual bool Push(StreamItem item) = 0;

  // Passes on what it holds, and finishes the next sink. It may be called
  // again.
  virtual void Finish() = 0;
};

// One run of the generator through the stages, as its sinks see it.
class SinkHost {
 public:
  // Runs a task on the threads that all stages share.
  virtual void Submit(std::function<void()> task) = 0;
  // Whether the caller is one of those threads.
  virtual bool OnWorker() const = 0;

  // Ends the run with an error that is no record's.
  virtual void Fail(absl::Status error) = 0;
  // Whether nobody waits for batches any more.
  virtual bool cancelled() const = 0;

 protected:
  ~SinkHost() = default;
};

// What a stage's sink is made from, for one epoch.
struct SinkSetup {
  StreamCore& core;
  SinkHost& host;
  const std::string& label;
  int index;  // On the chain.
  uint64_t stage_seed;
  uint64_t epoch;
  Sink& next;

  void Count(std::string_view what, int64_t count) const;
};

struct StreamStage {
  std::string label;
  uint64_t id = 0;
  std::function<std::unique_ptr<Sink>(const SinkSetup&)> make_sink;
};

struct StreamGraph {
  static const StreamGraph& Of(const Stream& stream) { return *stream.graph_; }

  Generator generator;
  Spec spec;
  std::vector<StreamStage> stages;  // The first checks the generator's records.
  Diagram diagram = {};
};

// Builds a stage: `build` changes the spec and sets `make_sink`.
Stream AddStreamStage(
    const Stream& input, const StageInfo& info, const Where& where,
    absl::FunctionRef<absl::Status(Spec&, StreamStage&)> build);

// Makes each record a batch of one, for a stream that does not batch.
StreamStage OneAtATime(const Spec& spec);

// What a StreamLoader shares with its ranges.
struct StreamCore {
  StreamGraph graph;
  LoaderOptions options;
  std::shared_ptr<Storage> storage;
  uint64_t epochs = 0;  // That have been started.
  RangeControl ranges;
  std::mutex report_mutex;
  Report report;  // It has a stage time for each stage, and no `skipped`.
  BadRecords bad_records;
};

}  // namespace shapeline::internal
