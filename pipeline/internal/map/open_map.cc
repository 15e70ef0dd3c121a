#include "shapeline/pipeline/internal/map/open_map.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "shapeline/base/hash.h"
#include "shapeline/pipeline/internal/cache/disk_cached_column.h"
#include "shapeline/pipeline/internal/cache/stored_tensor.h"
#include "shapeline/pipeline/internal/map/mapped_column.h"
#include "shapeline/pipeline/internal/open/file_rows.h"
#include "shapeline/pipeline/internal/open/measure.h"

namespace shapeline::internal {
namespace {

// It gives false for a record that the op drops.
absl::StatusOr<bool> CheckRecord(const Mapping& mapping, OpenWorker& worker,
                                 const Visit& visit, bool random_extents) {
  const BoundOp& op = mapping.op();
  Shapes shapes;
  // The shortest case is the one that loses most, so it is the one counted.
  SL_RETURN_IF_ERROR(mapping.InputExtents(
      random_extents ? worker.shortest : worker.longest, visit, shapes));
  absl::StatusOr<bool> kept = op.Keeps(shapes, worker.counts);
  if (random_extents && kept.value_or(false)) {
    Counts uncounted;
    SL_RETURN_IF_ERROR(mapping.InputExtents(worker.longest, visit, shapes));
    kept = op.Keeps(shapes, uncounted);
  }
  if (kept.value_or(false) && op.has_rule()) {
    SL_RETURN_IF_ERROR(mapping.Extents(worker.longest, visit, 0).status());
  }
  return kept;
}

bool MeasuresFile(Mapping::State& state) {
  const WindowKernel* kernel = state.caller.window_kernel();
  return kernel == nullptr || kernel->MeasuresFile();
}

absl::Status CallMeasure(const Mapping& mapping, Scratch& scratch,
                         const Visit& visit, absl::Span<int64_t> words,
                         Counts& counts) {
  Mapping::State& state = mapping.StateIn(scratch);
  SL_RETURN_IF_ERROR(
      mapping.Prepare(scratch, visit, state, MeasuresFile(state)));
  SL_RETURN_IF_ERROR(state.caller.Measure(counts));
  mapping.op().ListFree(state.caller.extents, words);
  if (mapping.op().reads_file()) {
    const WindowKernel* kernel = state.caller.window_kernel();
    words.back() = kernel != nullptr && kernel->Seeks() ? 1 : 0;
  }
  return absl::OkStatus();
}

// Takes the measurement from the cache folder, or else stores it there with any
// results that it gave.
absl::Status MeasureOnce(const Mapping& mapping, OpenWorker& worker,
                         const Visit& visit, const Hash128& call,
                         absl::Span<int64_t> words) {
  ValueStore& store = *mapping.value_store();
  RefreshOncePerEpoch(store, worker.load);
  const Hash128 key = CallKeys::OfMeasurement(call);
  if (const auto row = store.Get(key, worker.load.State<Tensor>(&store))) {
    DecodeRow(*row, words, worker.counts);
    return absl::OkStatus();
  }
  Counts counts;
  const absl::Status measured =
      CallMeasure(mapping, worker.load, visit, words, counts);
  for (const auto& [what, total] : counts.totals()) {
    worker.counts.Add(what, total);
  }
  SL_RETURN_IF_ERROR(measured);
  OpCaller& caller = mapping.StateIn(worker.load).caller;
  for (int i = 0; caller.has_results() && i < std::ssize(caller.extents); ++i) {
    PutTensor(store, CallKeys::OfOutput(call, i), caller.result(i).ref());
  }
  store.Put(key, EncodeRow(words, counts));
  return absl::OkStatus();
}

absl::Status MeasureOne(const Mapping& mapping, OpenWorker& worker,
                        const Visit& visit, absl::Span<int64_t> words) {
  SL_RETURN_IF_ERROR(CheckRecord(mapping, worker, visit, false).status());
  // A key would ask for the file's stamp, where measuring does not touch it.
  if (mapping.value_store() && MeasuresFile(mapping.StateIn(worker.load))) {
    if (const auto call = mapping.CallKey(worker.load, visit)) {
      return MeasureOnce(mapping, worker, visit, *call, words);
    }
  }
  return CallMeasure(mapping, worker.load, visit, words, worker.counts);
}

// Nothing unless the op opens a path, and its other inputs are small.
FileInputs FileInputsOf(const Mapping& mapping) {
  if (!mapping.op().traits().opens_path) return {};
  Mapping::State probe(mapping.op());
  if (!MeasuresFile(probe) ||
      std::ranges::any_of(mapping.op().inputs(), [](const FieldSpec& field) {
        return field.rank() > 0;
      })) {
    return {};
  }
  return [&mapping](OpenWorker& worker,
                    int64_t id) -> absl::StatusOr<absl::Span<const TensorRef>> {
    Mapping::State& state = mapping.StateIn(worker.load);
    SL_RETURN_IF_ERROR(mapping.Prepare(worker.load, {id}, state));
    return state.caller.inputs;
  };
}

// Marks in `dropped`, by id, the records that the op drops.
absl::StatusOr<RecordErrors> CheckAll(OpenContext& context,
                                      const Mapping& mapping,
                                      std::vector<bool>& dropped) {
  const std::vector<FieldSpec>& fields = mapping.op().inputs();
  const bool random_extents = std::ranges::any_of(fields, HasRandomExtents);
  const int64_t count = context.input().count;
  // Where all records have the same extents, the first speaks for all.
  if (count > 0 && std::ranges::all_of(fields, [](const FieldSpec& field) {
        return FixedExtents(field).has_value();
      })) {
    OpenWorker& worker = context.worker();
    if (CheckRecord(mapping, worker, {0}, false).value_or(false)) {
      for (const auto& [what, each] : worker.counts.totals()) {
        context.Count(what, each * count);
      }
      return RecordErrors();
    }
  }
  std::mutex mutex;
  return context.ForEach(context.input(), [&](OpenWorker& worker, int64_t id) {
    SL_ASSIGN_OR_RETURN(const bool kept,
                        CheckRecord(mapping, worker, {id}, random_extents));
    if (!kept) {
      const std::lock_guard lock(mutex);
      dropped.resize(count);
      dropped[id] = true;
    }
    return absl::OkStatus();
  });
}

}  // namespace

absl::StatusOr<Records> OpenMap(OpenContext& context,
                                const std::shared_ptr<const BoundOp>& op) {
  const auto mapping = std::make_shared<Mapping>(context, op);
  Records records = context.input();
  RecordErrors errors;
  std::vector<bool> dropped;
  if (op->traits().sizing == Sizing::kMeasured) {
    const auto measure = [&](OpenWorker& worker, int64_t id,
                             absl::Span<int64_t> words) {
      return MeasureOne(*mapping, worker, {id}, words);
    };
    SL_ASSIGN_OR_RETURN(Measurements measured,
                        Measure(context, mapping->measured_words(), measure,
                                FileInputsOf(*mapping)));
    records.fingerprint = measured.table.Fingerprint(records.fingerprint);
    mapping->set_measured(std::move(measured.table));
    errors = std::move(measured.errors);
  } else {
    SL_ASSIGN_OR_RETURN(errors, CheckAll(context, *mapping, dropped));
  }
  for (int output = 0; output < std::ssize(op->outputs()); ++output) {
    const size_t field = op->output_fields()[output];
    records.columns.resize(std::max(records.columns.size(), field + 1));
    records.columns[field] = MappedColumn(mapping, output);
  }
  return context.Reject(std::move(records), errors, dropped);
}

}  // namespace shapeline::internal
