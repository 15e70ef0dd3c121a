#include "shapeline/pipeline/internal/map/mapped_column.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "shapeline/base/fast_paths.h"
#include "shapeline/pipeline/internal/cache/disk_cached_column.h"
#include "shapeline/pipeline/internal/map/mapped_provenance.h"
#include "shapeline/pipeline/internal/map/run_mapper.h"
#include "shapeline/pipeline/internal/records/record_cache.h"
#include "shapeline/storage/internal/requests/scope.h"

namespace shapeline::internal {
namespace {

int DepthOf(const Mapping& mapping) {
  if (!mapping.op().reads_extents()) return 0;
  return std::ranges::max(mapping.inputs(), {}, &Column::depth)->depth() + 1;
}

class OutputColumn final : public Column {
 public:
  OutputColumn(std::shared_ptr<const Mapping> mapping, int output)
      : Column(mapping->op().outputs()[output].dtype,
               MappedProvenance(mapping, output), DepthOf(*mapping)),
        mapping_(std::move(mapping)),
        output_(output) {}

  absl::StatusOr<Shape> Extents(Scratch& scratch,
                                const Visit& visit) const override {
    return mapping_->Extents(scratch, visit, output_);
  }

  absl::Status Fill(Scratch& scratch, const Visit& visit, const Window& window,
                    const MutableTensorRef& out) const override {
    State& state = mapping_->StateIn(scratch);
    const BoundOp& op = mapping_->op();
    if (state.ran != visit && op.traits().sizing != Sizing::kBounded &&
        FastPathsEnabled()) {
      SL_RETURN_IF_ERROR(mapping_->Size(scratch, visit, state));
      const bool whole = window.extents == state.extents[output_];
      const WindowKernel* kernel = state.caller.window_kernel();
      const bool share = !whole && scratch.cached_records() > 0;
      if (kernel != nullptr && (!whole || kernel->Narrows()) &&
          (!share || mapping_->Seeks(visit))) {
        SL_ASSIGN_OR_RETURN(
            const bool filled,
            FillWindow(scratch, visit, state, output_, window, out));
        if (filled) return absl::OkStatus();
      } else if (whole && op.outputs().size() == 1 && !state.borrowed &&
                 IsDenseCorner(window.extents, out.shape)) {
        return mapping_->Run(scratch, visit, state, &out);
      }
      if (share) return FillFromShared(scratch, visit, state, window, out);
    }
    SL_RETURN_IF_ERROR(mapping_->Run(scratch, visit, state));
    CopyWindow(state.caller.result(output_).ref(), window, out);
    return absl::OkStatus();
  }

  absl::StatusOr<TensorRef> Get(Scratch& scratch,
                                const Visit& visit) const override {
    State& state = mapping_->StateIn(scratch);
    state.borrowed = true;
    const WindowKernel* kernel = state.caller.window_kernel();
    if (state.ran != visit && kernel != nullptr && kernel->Narrows() &&
        FastPathsEnabled()) {
      SL_RETURN_IF_ERROR(RunByWindows(scratch, visit, state));
    }
    SL_RETURN_IF_ERROR(mapping_->Run(scratch, visit, state));
    return std::as_const(state.caller.result(output_)).ref();
  }

  const Addresses* Locate(Scratch& scratch,
                          absl::Span<const Visit> visits) const override {
    const StageClock::Scope timing(scratch.clock(), mapping_->timer());
    return scratch.State<RunMapper>(&mapping_->inputs(), *mapping_)
        .Locate(scratch, visits, output_);
  }

  int64_t PartLength(Scratch& scratch, const Visit& visit,
                     int64_t part) const override {
    const WindowKernel* kernel =
        mapping_->StateIn(scratch).caller.window_kernel();
    if (kernel == nullptr) return kAny;
    const absl::StatusOr<Shape> input =
        mapping_->inputs()[0]->Extents(scratch, visit);
    return input.ok() ? kernel->PartLength(*input, part) : kAny;
  }

  std::optional<Hash128> ValueKey(Scratch& scratch,
                                  const Visit& visit) const override {
    const std::optional<Hash128> call = mapping_->CallKey(scratch, visit);
    if (!call) return std::nullopt;
    return CallKeys::OfOutput(*call, output_);
  }

 private:
  using State = Mapping::State;

  // Requires Mapping::Size, and a WindowKernel.
  absl::StatusOr<bool> FillWindow(Scratch& scratch, const Visit& visit,
                                  State& state, int output,
                                  const Window& window,
                                  const MutableTensorRef& out) const {
    const Mapping& mapping = *mapping_;
    const StageClock::Scope timing(scratch.clock(), mapping.timer());
    if (scratch.file_log() != nullptr) mapping.LogFiles(scratch, visit);
    const auto input = [&](int index) {
      return WindowInput(*mapping.inputs()[index], scratch, visit);
    };
    const auto fill = [&] {
      return state.caller.window_kernel()->FillWindow(
          {{mapping.InputOf(output), scratch, visit},
           state.extents[output],
           output,
           input,
           mapping.Draws(scratch, visit)},
          window, out);
    };
    absl::StatusOr<bool> filled =
        mapping.op().traits().opens_path
            ? OrStorageFailure([&] { return Guard(fill); })
            : Guard(fill);
    if (!filled.ok()) return mapping.Attribute(filled.status(), scratch, visit);
    if (*filled) mapping.CountLoaded(visit, state);
    return filled;
  }

  // Runs once for all threads, and all parts of the record.
  absl::Status FillFromShared(Scratch& scratch, const Visit& visit,
                              State& state, const Window& window,
                              const MutableTensorRef& out) const {
    const auto load = [&]() -> absl::StatusOr<std::vector<Tensor>> {
      SL_RETURN_IF_ERROR(mapping_->Run(scratch, visit, state));
      state.ran.reset();
      std::vector<Tensor> results(mapping_->op().outputs().size());
      for (int i = 0; i < std::ssize(results); ++i) {
        results[i] = std::move(state.caller.result(i));
      }
      return results;
    };
    SL_ASSIGN_OR_RETURN(const CachedValues results,
                        LoadOnce(scratch, mapping_.get(), visit, load));
    CopyWindow((*results)[output_].ref(), window, out);
    return absl::OkStatus();
  }

  // Gives what Mapping::Run would without loading the inputs whole, if it can.
  absl::Status RunByWindows(Scratch& scratch, const Visit& visit,
                            State& state) const {
    state.ran.reset();
    SL_RETURN_IF_ERROR(mapping_->Size(scratch, visit, state));
    for (int output = 0; output < std::ssize(state.extents); ++output) {
      Tensor& result = state.caller.result(output);
      const absl::Status allocated = Guard([&] {
        result.Reset(mapping_->op().outputs()[output].dtype,
                     state.extents[output]);
        return absl::OkStatus();
      });
      if (!allocated.ok())
        return mapping_->Attribute(allocated, scratch, visit);
      SL_ASSIGN_OR_RETURN(
          const bool filled,
          FillWindow(scratch, visit, state, output,
                     Window::Corner(result.shape()), result.ref()));
      if (!filled) return absl::OkStatus();
    }
    state.ran = visit;
    return absl::OkStatus();
  }

  std::shared_ptr<const Mapping> mapping_;
  int output_;
};

}  // namespace

ColumnPtr MappedColumn(std::shared_ptr<const Mapping> mapping, int output) {
  const Mapping& stage = *mapping;
  ColumnPtr column = std::make_shared<OutputColumn>(std::move(mapping), output);
  // A cache folder also keeps what Open computes: a filter's answers, and the
  // results that measuring gave.
  const bool measured = stage.op().traits().sizing == Sizing::kMeasured;
  if (!stage.value_store() || !(measured || stage.is_filter())) return column;
  return DiskCachedColumn(
      std::move(column), stage.op().outputs()[output], stage.value_store(),
      stage.is_filter() ? OnMiss::kStore : OnMiss::kOnlyCompute);
}

}  // namespace shapeline::internal
