#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "shapeline/pipeline/internal/map/call_keys.h"
#include "shapeline/pipeline/internal/map/op_caller.h"
#include "shapeline/pipeline/internal/open/index_file.h"
#include "shapeline/pipeline/internal/open/open_context.h"
#include "shapeline/pipeline/internal/open/word_table.h"

namespace shapeline::internal {

// An op over the columns of a stage's input. The columns of its outputs share
// it, and so one call of the op for each record.
class Mapping {
 public:
  // What one thread keeps of its last record.
  struct State {
    explicit State(const BoundOp& op) : caller(op) {}

    OpCaller caller;
    std::optional<Visit> ran;    // Whose results the caller holds.
    std::optional<Visit> sized;  // Whose `extents` these are.
    Shapes input_extents;
    Shapes extents;
    std::vector<int64_t> free_extents;
    // Another stage reads the result, so writing it straight into a batch would
    // mean running twice.
    bool borrowed = false;
    // A record on which the op has just failed, as part of a run.
    std::optional<std::pair<Visit, absl::Status>> failed;
  };

  Mapping(OpenContext& context, std::shared_ptr<const BoundOp> op);

  const BoundOp& op() const { return *op_; }
  const std::vector<ColumnPtr>& inputs() const { return inputs_; }
  int64_t records() const { return records_; }
  int timer() const { return timer_; }

  // Null unless a Cache with a folder follows.
  const std::shared_ptr<ValueStore>& value_store() const {
    return value_store_;
  }
  bool is_filter() const { return is_filter_; }

  // As Column::ValueKey, for the call. Nothing without a value_store.
  std::optional<Hash128> CallKey(Scratch& scratch, const Visit& visit) const {
    return call_keys_ ? call_keys_->Find(*this, scratch, visit) : std::nullopt;
  }

  // The input that a WindowKernel computes this output from.
  const Column& InputOf(int output) const {
    return *inputs_[inputs_.size() == 1 ? 0 : output];
  }

  // The words that are measured for each record: its free axes and, for a file,
  // WindowKernel::Seeks.
  int measured_words() const {
    return op_->free_axes() + (op_->reads_file() ? 1 : 0);
  }
  void set_measured(WordTable table) { measured_ = std::move(table); }

  // Whether a part of the record costs no more than its share of the whole.
  bool Seeks(const Visit& visit) const {
    return !op_->reads_file() || !is_measured() ||
           measured_[visit.id * measured_words() + op_->free_axes()] != 0;
  }

  State& StateIn(Scratch& scratch) const {
    return scratch.State<State>(this, *op_);
  }

  Random Draws(const Scratch& scratch, const Visit& visit) const {
    if (!op_->traits().random) return Random(0);
    return DrawsFor(scratch.seed(), seed_, keys_(visit.id), visit);
  }

  absl::Status InputExtents(Scratch& scratch, const Visit& visit,
                            Shapes& shapes) const;

  // Sets `state.extents`.
  absl::Status Size(Scratch& scratch, const Visit& visit, State& state) const;

  // The extents of one output, as Column::Extents.
  absl::StatusOr<Shape> Extents(Scratch& scratch, const Visit& visit,
                                int output) const;

  // Loads the inputs, and sets all that `state.caller` needs. Without
  // `opens_files`, the call that follows must open none.
  absl::Status Prepare(Scratch& scratch, const Visit& visit, State& state,
                       bool opens_files = true) const;

  // Call it when the kernel has loaded the record, or a part of it.
  void CountLoaded(const Visit& visit, State& state) const;

  // Calls the op, unless the state holds its results. With a `destination`, its
  // one output goes there.
  absl::Status Run(Scratch& scratch, const Visit& visit, State& state,
                   const MutableTensorRef* destination = nullptr) const;

  // The path in an input, if the op may read that file; otherwise null.
  absl::StatusOr<const std::string*> FileNamedBy(int input, Scratch& scratch,
                                                 const Visit& visit) const;

  // Adds the files that the op may read to Scratch::file_log, which is set.
  void LogFiles(Scratch& scratch, const Visit& visit) const;

  // As Provenance::ListFiles, for any output.
  void ListFiles(Scratch& scratch, const Visit& visit, Interval interval,
                 FileList& list) const;

  // The error, with the stage and the record.
  absl::Status Attribute(const absl::Status& error, Scratch& scratch,
                         const Visit& visit) const;

 private:
  // From the start of the file that the op opens.
  int64_t BytesToFetch(Scratch& scratch, const Visit& visit, bool part) const;

  bool DeclaresPath(int input) const;
  bool MayNameFile(int input) const;

  bool is_measured() const { return measured_.size() > 0; }

  std::shared_ptr<const BoundOp> op_;
  std::vector<ColumnPtr> inputs_;
  Keys keys_;
  std::string label_;
  uint64_t seed_;
  int64_t records_;
  int timer_;
  WordTable measured_;
  std::shared_ptr<LoadCounts> load_counts_;
  std::shared_ptr<ValueStore> value_store_;
  std::unique_ptr<const CallKeys> call_keys_;
  bool is_filter_;
};

}  // namespace shapeline::internal
