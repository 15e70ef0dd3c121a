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
#include "shapeline/pipeline/internal/plan/batch_data.h"
#include "shapeline/pipeline/stream.h"

namespace shapeline::internal {

// A record, a bad record or a batch.
struct StreamItem {
  Key key = {};
  std::vector<Tensor> fields = {};
  // By field, the true lengths of padded frames.
  std::map<int, std::vector<int64_t>> part_lengths = {};
  absl::Status fault = {};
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

// What a stage's sink is made from, for one epoch.
struct SinkSetup {
  StreamCore& core;
  const std::string& label;
  int index;  // On the chain.
  uint64_t stage_id;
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
    const Stream& input, const std::string& description, const Where& where,
    bool accepts_batches,
    absl::FunctionRef<absl::Status(Spec&, StreamStage&)> build);

// Makes each record a batch of one, for a stream that does not batch.
StreamStage OneAtATime(const Spec& spec);

// What a StreamLoader shares with its ranges.
struct StreamCore {
  StreamGraph graph;
  LoaderOptions options;
  uint64_t epochs = 0;  // That have been started.
  std::mutex report_mutex;
  Report report;  // It has a stage time for each stage.
};

}  // namespace shapeline::internal
