#include "shapeline/pipeline/internal/map/mapping.h"

#include <climits>

#include "shapeline/base/url.h"
#include "shapeline/pipeline/internal/cache/disk_cached_column.h"
#include "shapeline/pipeline/internal/map/function_op.h"
#include "shapeline/pipeline/internal/records/record_names.h"
#include "shapeline/storage/internal/file_log.h"
#include "shapeline/storage/internal/glob.h"

namespace shapeline::internal {
namespace {

// Spares most lines of text a system call. A URL in a corpus's text must cause
// no request.
bool CouldBePath(const std::string& text) {
  return text.size() < PATH_MAX && SchemeOf(text).empty() &&
         text.find('\n') == std::string::npos &&
         (text.find('/') != std::string::npos ||
          (WithoutExtension(text).size() + 1 < text.size() &&
           text.find(' ', WithoutExtension(text).size()) == std::string::npos));
}

}  // namespace

Mapping::Mapping(OpenContext& context, std::shared_ptr<const BoundOp> op)
    : op_(std::move(op)),
      keys_(context.input().keys),
      label_(context.node().label),
      seed_(context.hashes().seed),
      records_(context.input().count),
      timer_(context.AddTimer()),
      load_counts_(context.load_counts()),
      value_store_(context.value_store()),
      is_filter_(context.node().identity.name.starts_with("Filter(")) {
  for (const int field : op_->input_fields()) {
    inputs_.push_back(context.input().columns[field]);
  }
  if (value_store_ == nullptr) return;
  call_keys_ = std::make_unique<CallKeys>(context.node().identity, *op_);
  // A key needs the text of a path, which no op should have to compute again.
  for (int i = 0; i < std::ssize(inputs_); ++i) {
    const FieldSpec& field = op_->inputs()[i];
    if (!MayNameFile(i) || field.random) continue;
    inputs_[i] =
        DiskCachedColumn(inputs_[i], field, value_store_, OnMiss::kStore);
  }
}

absl::Status Mapping::InputExtents(Scratch& scratch, const Visit& visit,
                                   Shapes& shapes) const {
  shapes.resize(inputs_.size());
  for (size_t i = 0; i < inputs_.size(); ++i) {
    SL_ASSIGN_OR_RETURN(shapes[i], inputs_[i]->Extents(scratch, visit));
  }
  return absl::OkStatus();
}

absl::Status Mapping::Size(Scratch& scratch, const Visit& visit,
                           State& state) const {
  const bool constant = !op_->reads_extents() && op_->free_axes() == 0;
  if (state.sized && (constant || *state.sized == visit)) {
    return absl::OkStatus();
  }
  state.sized.reset();
  if (op_->reads_extents()) {
    SL_RETURN_IF_ERROR(InputExtents(scratch, visit, state.input_extents));
  }
  if (is_measured()) {
    state.free_extents.resize(op_->free_axes());
    int64_t word = visit.id * measured_words();
    for (int64_t& extent : state.free_extents) extent = measured_[word++];
  }
  const absl::Status status = op_->Extents(
      scratch.purpose(), state.input_extents,
      is_measured() ? state.free_extents.data() : nullptr,
      op_->has_rule() ? Draws(scratch, visit) : Random(0), state.extents);
  if (!status.ok()) return Attribute(status, scratch, visit);
  state.sized = visit;
  return absl::OkStatus();
}

absl::StatusOr<Shape> Mapping::Extents(Scratch& scratch, const Visit& visit,
                                       int output) const {
  State& state = StateIn(scratch);
  if (op_->traits().sizing == Sizing::kBounded &&
      scratch.purpose() == Purpose::kLoad) {
    SL_RETURN_IF_ERROR(Run(scratch, visit, state));
    return state.caller.extents[output];
  }
  SL_RETURN_IF_ERROR(Size(scratch, visit, state));
  return state.extents[output];
}

absl::Status Mapping::Prepare(Scratch& scratch, const Visit& visit,
                              State& state, bool opens_files) const {
  state.ran.reset();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    SL_ASSIGN_OR_RETURN(state.caller.inputs[i],
                        inputs_[i]->Get(scratch, visit));
  }
  if (opens_files && scratch.file_log() != nullptr) LogFiles(scratch, visit);
  SL_RETURN_IF_ERROR(Size(scratch, visit, state));
  state.caller.extents = state.extents;
  if (op_->traits().random) state.caller.draws = Draws(scratch, visit);
  return absl::OkStatus();
}

absl::Status Mapping::Run(Scratch& scratch, const Visit& visit, State& state,
                          const MutableTensorRef* destination) const {
  if (state.ran == visit) return absl::OkStatus();
  if (state.failed && state.failed->first == visit) {
    const absl::Status error = std::move(state.failed->second);
    state.failed.reset();
    return Attribute(error, scratch, visit);
  }
  const StageClock::Scope timing(scratch.clock(), timer_);
  SL_RETURN_IF_ERROR(Prepare(scratch, visit, state));
  const absl::Status status = destination == nullptr
                                  ? state.caller.Run()
                                  : state.caller.Run({destination->data});
  if (!status.ok()) return Attribute(status, scratch, visit);
  if (destination == nullptr) state.ran = visit;
  CountLoaded(visit, state);
  return absl::OkStatus();
}

void Mapping::CountLoaded(const Visit& visit, State& state) const {
  if (!op_->reads_file() || state.caller.window_kernel() == nullptr) return;
  Counts counts;
  state.caller.window_kernel()->CountLoaded(counts);
  load_counts_->Add(timer_, visit.id, counts);
}

bool Mapping::DeclaresPath(int input) const {
  return (input == 0 && op_->traits().opens_path) ||
         inputs_[input]->provenance()->HoldsPaths();
}

bool Mapping::MayNameFile(int input) const {
  const FieldSpec& field = op_->inputs()[input];
  // A function cannot declare what it opens.
  return field.dtype == DType::kString && field.rank() == 0 &&
         (DeclaresPath(input) || IsFunctionOp(op_->op()));
}

absl::StatusOr<const std::string*> Mapping::FileNamedBy(
    int input, Scratch& scratch, const Visit& visit) const {
  if (!MayNameFile(input)) return nullptr;
  SL_ASSIGN_OR_RETURN(const TensorRef value,
                      inputs_[input]->Get(scratch, visit));
  const std::string& path = value.As<std::string>()();
  return DeclaresPath(input) || CouldBePath(path) ? &path : nullptr;
}

void Mapping::LogFiles(Scratch& scratch, const Visit& visit) const {
  for (int i = 0; i < std::ssize(inputs_); ++i) {
    const std::string* path = FileNamedBy(i, scratch, visit).value_or(nullptr);
    if (path != nullptr) scratch.file_log()->Add(*path);
  }
}

void Mapping::ListFiles(Scratch& scratch, const Visit& visit, Interval interval,
                        FileList& list) const {
  if (!list.FirstCall(this, scratch, visit, interval)) return;
  const WindowKernel* kernel = StateIn(scratch).caller.window_kernel();
  const bool narrowed = list.narrowed;
  const bool part = narrowed || interval.end != kUnbounded;
  list.narrowed = kernel != nullptr && (part || kernel->Narrows());
  interval = kernel != nullptr ? kernel->InputInterval(interval) : Interval();
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const size_t reads = list.reads != nullptr ? list.reads->size() : 0;
    inputs_[i]->provenance()->ListFiles(scratch, visit, interval, list);
    if (i > 0 || !op_->traits().opens_path) continue;
    // Read-ahead would wait for a path that is itself in a file.
    if (list.reads != nullptr && list.reads->size() > reads) continue;
    // A failure here lists files again, but only of the stages before this one.
    const absl::StatusOr<TensorRef> value = inputs_[0]->Get(scratch, visit);
    if (!value.ok()) continue;
    const std::string& path = value->As<std::string>()();
    if (list.reads == nullptr) {
      list.files.push_back(path);
    } else {
      list.reads->push_back({path, 0, BytesToFetch(scratch, visit, part)});
    }
  }
  list.narrowed = narrowed;
}

int64_t Mapping::BytesToFetch(Scratch& scratch, const Visit& visit,
                              bool part) const {
  // Only its decoder knows where a part of a long file is. A short file comes
  // whole, which costs less than a second request.
  constexpr int64_t kMostValuesOfShortFile = 1 << 20;
  constexpr int64_t kHeadBytes = 256 << 10;
  const WindowKernel* kernel = StateIn(scratch).caller.window_kernel();
  if (kernel == nullptr || !is_measured() || !Seeks(visit)) {
    return FileRange::kWholeFile;
  }
  const bool seeks =
      kernel->ReadsSegment() ||
      (part && Extents(scratch, visit, 0).value_or(Shape()).elements() >
                   kMostValuesOfShortFile);
  return seeks ? kHeadBytes : FileRange::kWholeFile;
}

absl::Status Mapping::Attribute(const absl::Status& error, Scratch& scratch,
                                const Visit& visit) const {
  return WithRecord(error, label_, [&] {
    FileList list;
    ListFiles(scratch, visit, {}, list);
    return NameRecord(keys_(visit.id), list.Distinct());
  });
}

}  // namespace shapeline::internal
