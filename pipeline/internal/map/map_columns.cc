#include "shapeline/pipeline/internal/map/map_columns.h"

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "shapeline/base/fast_paths.h"
#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/graph/axis_access.h"
#include "shapeline/pipeline/internal/graph/node.h"
#include "shapeline/pipeline/internal/map/kernel_runner.h"
#include "shapeline/pipeline/internal/map/run_mapper.h"
#include "shapeline/pipeline/internal/open/measure.h"
#include "shapeline/pipeline/internal/records/path_column.h"
#include "shapeline/pipeline/internal/records/record_cache.h"

namespace shapeline::internal {
namespace {

// An op over columns. The columns of its outputs share it, and so one run.
class Mapping {
 public:
  Mapping(Opening& opening, std::shared_ptr<const BoundOp> op)
      : op_(std::move(op)),
        keys_(opening.input().keys),
        label_(opening.node().label),
        stage_id_(opening.node().id),
        records_(opening.input().count),
        timer_(opening.AddTimer()) {
    for (const int field : op_->input_fields()) {
      inputs_.push_back(opening.input().columns[field]);
    }
    if (op_->traits().opens_path) inputs_[0] = AsPaths(inputs_[0]);
  }

  const BoundOp& op() const { return *op_; }
  // The words that are measured for each record: its free axes and, for a file,
  // WindowKernel::Seeks.
  int measured_words() const {
    return op_->free_axes() + (op_->traits().opens_path ? 1 : 0);
  }
  void set_measured(Blob table) { measured_ = std::move(table); }

  // What Open asks of each record. It gives false for one that the op drops.
  absl::StatusOr<bool> Check(Inspector& inspector, const Visit& visit,
                             bool drawn) const {
    Shapes shapes;
    // The shortest case is the one that loses most, so it is the one counted.
    SL_RETURN_IF_ERROR(InputExtents(
        drawn ? inspector.shortest : inspector.longest, visit, shapes));
    absl::StatusOr<bool> kept = op_->Keeps(shapes, inspector.counts);
    if (drawn && kept.value_or(false)) {
      Counts uncounted;
      SL_RETURN_IF_ERROR(InputExtents(inspector.longest, visit, shapes));
      kept = op_->Keeps(shapes, uncounted);
    }
    if (kept.value_or(false) && op_->has_rule()) {
      SL_RETURN_IF_ERROR(Extents(inspector.longest, visit, 0).status());
    }
    return kept;
  }

  absl::Status Measure(Inspector& inspector, const Visit& visit,
                       absl::Span<int64_t> words) const {
    SL_RETURN_IF_ERROR(Check(inspector, visit, false).status());
    State& state = StateIn(inspector.load);
    SL_RETURN_IF_ERROR(Prepare(inspector.load, visit, state));
    SL_RETURN_IF_ERROR(state.runner.Measure(inspector.counts));
    op_->ListFree(state.runner.extents, words);
    if (op_->traits().opens_path) {
      const WindowKernel* kernel = state.runner.window_kernel();
      words.back() = kernel != nullptr && kernel->Seeks() ? 1 : 0;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Shape> Extents(Scratch& scratch, const Visit& visit,
                                int output) const {
    State& state = StateIn(scratch);
    if (op_->traits().sizing == Sizing::kBounded &&
        scratch.purpose() == Purpose::kLoad) {
      SL_RETURN_IF_ERROR(Run(scratch, visit, state, nullptr));
      return state.runner.extents[output];
    }
    SL_RETURN_IF_ERROR(Size(scratch, visit, state));
    return state.extents[output];
  }

  absl::StatusOr<TensorRef> Get(Scratch& scratch, const Visit& visit,
                                int output) const {
    State& state = StateIn(scratch);
    state.borrowed = true;
    const WindowKernel* kernel = state.runner.window_kernel();
    if (state.ran != visit && kernel != nullptr && kernel->Narrows() &&
        FastPathsEnabled()) {
      SL_RETURN_IF_ERROR(RunByWindows(scratch, visit, state));
    }
    SL_RETURN_IF_ERROR(Run(scratch, visit, state, nullptr));
    return std::as_const(state.runner.result(output)).ref();
  }

  absl::Status Fill(Scratch& scratch, const Visit& visit, int output,
                    const Window& window, const MutableTensorRef& out) const {
    State& state = StateIn(scratch);
    if (state.ran != visit && op_->traits().sizing != Sizing::kBounded &&
        FastPathsEnabled()) {
      SL_RETURN_IF_ERROR(Size(scratch, visit, state));
      const bool whole = window.extents == state.extents[output];
      const WindowKernel* kernel = state.runner.window_kernel();
      const bool hold = !whole && scratch.held_records() > 0;
      if (kernel != nullptr && (!whole || kernel->Narrows()) &&
          (!hold || Seeks(visit))) {
        SL_ASSIGN_OR_RETURN(const bool filled,
                            FillWindow(scratch, visit, output, window, out));
        if (filled) return absl::OkStatus();
      } else if (whole && op_->outputs().size() == 1 && !state.borrowed &&
                 IsDenseCorner(window.extents, out.shape)) {
        return Run(scratch, visit, state, &out);
      }
      if (hold) return FillFromHeld(scratch, visit, output, window, out);
    }
    SL_RETURN_IF_ERROR(Run(scratch, visit, state, nullptr));
    CopyWindow(state.runner.result(output).ref(), window, out);
    return absl::OkStatus();
  }

  const Addresses* Locate(Scratch& scratch, absl::Span<const Visit> visits,
                          int output) const {
    const StageClock::Scope timing(scratch.clock(), timer_);
    return scratch.State<RunMapper>(&inputs_, *op_, inputs_)
        .Locate(scratch, visits, output,
                [&](const Visit& visit) { return DrawsFor(scratch, visit); });
  }

  Rework FindRework(Scratch& scratch, const Visit& visit, int output,
                    Asked asked) const {
    Rework most;
    if (asked != Asked::kAlone) {
      const WindowKernel* kernel = StateIn(scratch).runner.window_kernel();
      if (kernel != nullptr && Seeks(visit) &&
          (asked == Asked::kPart || kernel->Narrows())) {
        return InputOf(output).FindRework(scratch, visit, Asked::kPart);
      }
      if (records_ == 1) return {};  // Each thread keeps its last result.
      asked = Asked::kWhole;
      most.values =
          Extents(scratch, visit, output).value_or(Shape()).elements();
    }
    for (const ColumnPtr& input : inputs_) {
      Rework rework = input->FindRework(scratch, visit, asked);
      if (asked == Asked::kWhole) {
        rework.values = std::max(
            rework.values,
            input->Extents(scratch, visit).value_or(Shape()).elements());
      }
      if (rework.values > most.values) most = rework;
    }
    return most;
  }

  int64_t PartLength(Scratch& scratch, const Visit& visit, int64_t part) const {
    const WindowKernel* kernel = StateIn(scratch).runner.window_kernel();
    if (kernel == nullptr) return kAny;
    const absl::StatusOr<Shape> input = inputs_[0]->Extents(scratch, visit);
    return input.ok() ? kernel->PartLength(*input, part) : kAny;
  }

  void Trace(Scratch& scratch, const Visit& visit, Interval interval,
             std::vector<std::string>& files) const {
    const WindowKernel* kernel = StateIn(scratch).runner.window_kernel();
    interval = kernel != nullptr ? kernel->InputInterval(interval) : Interval();
    for (const ColumnPtr& input : inputs_) {
      input->Trace(scratch, visit, interval, files);
    }
  }

 private:
  struct State {
    explicit State(const BoundOp& op) : runner(op) {}

    KernelRunner runner;
    std::optional<Visit> ran;    // Whose results the runner holds.
    std::optional<Visit> sized;  // Whose `extents` these are.
    Shapes input_extents;
    Shapes extents;
    // Another stage reads the result, so writing it straight into a batch would
    // mean running twice.
    bool borrowed = false;
  };

  State& StateIn(Scratch& scratch) const {
    return scratch.State<State>(this, *op_);
  }

  // Null unless the op is measured.
  const int64_t* Measured(const Visit& visit) const {
    return measured_.bytes.empty()
               ? nullptr
               : &measured_.words()[visit.id * measured_words()];
  }

  bool Seeks(const Visit& visit) const {
    const int64_t* words = op_->traits().opens_path ? Measured(visit) : nullptr;
    return words == nullptr || words[op_->free_axes()] != 0;
  }

  const Column& InputOf(int output) const {
    return *inputs_[inputs_.size() == 1 ? 0 : output];
  }

  Random DrawsFor(const Scratch& scratch, const Visit& visit) const {
    if (!op_->traits().random) return Random(0);
    return Random(scratch.seed(),
                  {stage_id_, keys_(visit.id).Hash(), visit.pass, visit.salt});
  }

  absl::Status InputExtents(Scratch& scratch, const Visit& visit,
                            Shapes& shapes) const {
    shapes.resize(inputs_.size());
    for (size_t i = 0; i < inputs_.size(); ++i) {
      SL_ASSIGN_OR_RETURN(shapes[i], inputs_[i]->Extents(scratch, visit));
    }
    return absl::OkStatus();
  }

  absl::Status Size(Scratch& scratch, const Visit& visit, State& state) const {
    const bool constant = !op_->reads_extents() && op_->free_axes() == 0;
    if (state.sized && (constant || *state.sized == visit)) {
      return absl::OkStatus();
    }
    state.sized.reset();
    if (op_->reads_extents()) {
      SL_RETURN_IF_ERROR(InputExtents(scratch, visit, state.input_extents));
    }
    const absl::Status status = op_->Extents(
        scratch.purpose(), state.input_extents, Measured(visit),
        op_->has_rule() ? DrawsFor(scratch, visit) : Random(0), state.extents);
    if (!status.ok()) return Blame(status, scratch, visit);
    state.sized = visit;
    return absl::OkStatus();
  }

  absl::Status Prepare(Scratch& scratch, const Visit& visit,
                       State& state) const {
    state.ran.reset();
    for (size_t i = 0; i < inputs_.size(); ++i) {
      SL_ASSIGN_OR_RETURN(state.runner.inputs[i],
                          inputs_[i]->Get(scratch, visit));
    }
    SL_RETURN_IF_ERROR(Size(scratch, visit, state));
    state.runner.extents = state.extents;
    if (op_->traits().random) state.runner.draws = DrawsFor(scratch, visit);
    return absl::OkStatus();
  }

  absl::Status Run(Scratch& scratch, const Visit& visit, State& state,
                   const MutableTensorRef* destination) const {
    if (state.ran == visit) return absl::OkStatus();
    const StageClock::Scope timing(scratch.clock(), timer_);
    SL_RETURN_IF_ERROR(Prepare(scratch, visit, state));
    const absl::Status status = destination == nullptr
                                    ? state.runner.Run()
                                    : state.runner.Run({destination->data});
    if (!status.ok()) return Blame(status, scratch, visit);
    if (destination == nullptr) state.ran = visit;
    return absl::OkStatus();
  }

  // Requires Size, and a WindowKernel.
  absl::StatusOr<bool> FillWindow(Scratch& scratch, const Visit& visit,
                                  int output, const Window& window,
                                  const MutableTensorRef& out) const {
    State& state = StateIn(scratch);
    const StageClock::Scope timing(scratch.clock(), timer_);
    absl::StatusOr<bool> filled = state.runner.window_kernel()->FillWindow(
        {{InputOf(output), scratch, visit},
         state.extents[output],
         output,
         [&](int i) { return WindowInput(*inputs_[i], scratch, visit); },
         DrawsFor(scratch, visit)},
        window, out);
    if (!filled.ok()) return Blame(filled.status(), scratch, visit);
    return filled;
  }

  // Runs once for all threads, and all parts of the record.
  absl::Status FillFromHeld(Scratch& scratch, const Visit& visit, int output,
                            const Window& window,
                            const MutableTensorRef& out) const {
    const auto load = [&]() -> absl::StatusOr<std::vector<Tensor>> {
      State& state = StateIn(scratch);
      SL_RETURN_IF_ERROR(Run(scratch, visit, state, nullptr));
      state.ran.reset();
      std::vector<Tensor> results(op_->outputs().size());
      for (int i = 0; i < std::ssize(results); ++i) {
        results[i] = std::move(state.runner.result(i));
      }
      return results;
    };
    SL_ASSIGN_OR_RETURN(const HeldValues held,
                        Hold(scratch, this, visit, load));
    CopyWindow((*held)[output].ref(), window, out);
    return absl::OkStatus();
  }

  // Gives what Run would without loading the inputs whole, if it can.
  absl::Status RunByWindows(Scratch& scratch, const Visit& visit,
                            State& state) const {
    state.ran.reset();
    SL_RETURN_IF_ERROR(Size(scratch, visit, state));
    for (int output = 0; output < std::ssize(state.extents); ++output) {
      Tensor& result = state.runner.result(output);
      result.Reset(op_->outputs()[output].dtype, state.extents[output]);
      SL_ASSIGN_OR_RETURN(
          const bool filled,
          FillWindow(scratch, visit, output, Window::Corner(result.shape()),
                     result.ref()));
      if (!filled) return absl::OkStatus();
    }
    state.ran = visit;
    return absl::OkStatus();
  }

  absl::Status Blame(const absl::Status& error, Scratch& scratch,
                     const Visit& visit) const {
    return Place(error, [&] {
      return Cat(label_, ": ", NameRecord(keys_, inputs_, scratch, visit));
    });
  }

  std::shared_ptr<const BoundOp> op_;
  std::vector<ColumnPtr> inputs_;
  Keys keys_;
  std::string label_;
  uint64_t stage_id_;
  int64_t records_;
  int timer_;
  Blob measured_;
};

class MappedColumn final : public Column {
 public:
  MappedColumn(std::shared_ptr<const Mapping> mapping, int output)
      : Column(mapping->op().outputs()[output].dtype),
        mapping_(std::move(mapping)),
        output_(output) {}

  absl::StatusOr<Shape> Extents(Scratch& scratch,
                                const Visit& visit) const override {
    return mapping_->Extents(scratch, visit, output_);
  }
  absl::Status Fill(Scratch& scratch, const Visit& visit, const Window& window,
                    const MutableTensorRef& out) const override {
    return mapping_->Fill(scratch, visit, output_, window, out);
  }
  absl::StatusOr<TensorRef> Get(Scratch& scratch,
                                const Visit& visit) const override {
    return mapping_->Get(scratch, visit, output_);
  }
  const Addresses* Locate(Scratch& scratch,
                          absl::Span<const Visit> visits) const override {
    return mapping_->Locate(scratch, visits, output_);
  }
  Rework FindRework(Scratch& scratch, const Visit& visit,
                    Asked asked) const override {
    return mapping_->FindRework(scratch, visit, output_, asked);
  }
  int64_t PartLength(Scratch& scratch, const Visit& visit,
                     int64_t part) const override {
    return mapping_->PartLength(scratch, visit, part);
  }
  void Trace(Scratch& scratch, const Visit& visit, Interval interval,
             std::vector<std::string>& files) const override {
    mapping_->Trace(scratch, visit, interval, files);
  }

 private:
  std::shared_ptr<const Mapping> mapping_;
  int output_;
};

// Marks in `dropped`, by id, the records that the op drops.
Faults CheckAll(Opening& opening, const Mapping& mapping,
                std::vector<bool>& dropped) {
  bool varies = false;
  bool drawn = false;
  for (const FieldSpec& input : mapping.op().inputs()) {
    for (const Axis& axis : input.axes) {
      varies |= axis.has_lengths();
      drawn |= AxisAccess::Drawn(axis) || AxisAccess::Late(axis);
    }
  }
  const int64_t count = opening.input().count;
  std::mutex mutex;
  const auto check = [&](Inspector& inspector, int64_t id) {
    SL_ASSIGN_OR_RETURN(const bool kept, mapping.Check(inspector, {id}, drawn));
    if (!kept) {
      const std::lock_guard lock(mutex);
      dropped.resize(count);
      dropped[id] = true;
    }
    return absl::OkStatus();
  };
  // Where all records have the same extents, the first speaks for all.
  if (Counts counts;
      !varies &&
      opening.ForEach(std::min<int64_t>(count, 1), check, counts).empty() &&
      dropped.empty()) {
    for (const auto& [what, each] : counts.totals()) {
      opening.Count(what, each * count);
    }
    return {};
  }
  return opening.ForEach(count, check);
}

}  // namespace

void NoteOp(const BoundOp& op, const Where& where, Node& node) {
  node.id = HashOf(node.id, op.traits().version);
  node.lineage.unversioned |= op.traits().version.empty();
  // Two functions may well both be at version "1".
  if (detail::IsFunctionOp(op.op())) {
    node.location = HashOf(std::string_view(where.file_name()), where.line(),
                           where.column());
  }
}

Records OpenMap(Opening& opening, const std::shared_ptr<const BoundOp>& op) {
  const auto mapping = std::make_shared<Mapping>(opening, op);
  Records records = opening.input();
  Faults faults;
  std::vector<bool> dropped;
  if (op->traits().sizing == Sizing::kMeasured) {
    Measurements measured = Measure(
        opening, mapping->measured_words(),
        [&](Inspector& inspector, int64_t id, absl::Span<int64_t> words) {
          return mapping->Measure(inspector, {id}, words);
        });
    records.fingerprint = HashOf(records.fingerprint, measured.table.bytes);
    mapping->set_measured(std::move(measured.table));
    faults = std::move(measured.faults);
  } else {
    faults = CheckAll(opening, *mapping, dropped);
  }
  for (int output = 0; output < std::ssize(op->outputs()); ++output) {
    const size_t field = op->output_fields()[output];
    records.columns.resize(std::max(records.columns.size(), field + 1));
    records.columns[field] = std::make_shared<MappedColumn>(mapping, output);
  }
  return opening.Reject(std::move(records), faults, dropped);
}

ColumnPtr MapColumn(Opening& opening, std::shared_ptr<const BoundOp> op) {
  return std::make_shared<MappedColumn>(
      std::make_shared<Mapping>(opening, std::move(op)), 0);
}

}  // namespace shapeline::internal
