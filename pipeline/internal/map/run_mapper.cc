#include "shapeline/pipeline/internal/map/run_mapper.h"

#include <algorithm>
#include <utility>

#include "absl/container/inlined_vector.h"

namespace shapeline::internal {

RunMapper::RunMapper(const Mapping& mapping)
    : mapping_(mapping),
      op_(mapping.op()),
      inputs_(mapping.inputs()),
      caller_(op_),
      outputs_(op_.outputs().size()) {
  // Beyond this, one more copy costs more than a run saves.
  constexpr int64_t kMostBytes = 1024;
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const std::optional<Shape> extents = FixedExtents(op_.inputs()[i]);
    small_ &= extents.has_value();
    caller_.inputs[i] = {inputs_[i]->dtype(), nullptr,
                         extents.value_or(Shape())};
  }
  const WindowKernel* kernel = caller_.window_kernel();
  for (const FieldSpec& output : op_.outputs()) {
    const std::optional<Shape> extents = FixedExtents(output);
    small_ &= extents && output.dtype != DType::kString &&
              extents->elements() * ElementBytes(output.dtype) <= kMostBytes;
    caller_.extents.push_back(extents.value_or(Shape()));
    const size_t index = placements_.size();
    placements_.push_back(
        kernel == nullptr
            ? std::nullopt
            : kernel->Within(op_.inputs()[inputs_.size() == 1 ? 0 : index],
                             output, static_cast<int>(index)));
  }
  small_ &= !op_.reads_file();
}

const Addresses* RunMapper::Locate(Scratch& scratch,
                                   absl::Span<const Visit> visits, int output) {
  if (const std::optional<Placement>& placement = placements_[output]) {
    return LocatePart(scratch, visits, output, *placement);
  }
  if (!small_) return nullptr;
  if (!has_results_ || !SameVisits(visits, computed_)) {
    has_results_ = Compute(scratch, visits);
    if (!has_results_) return nullptr;
    computed_.assign(visits.begin(), visits.end());
  }
  return &outputs_[output];
}

const Addresses* RunMapper::LocatePart(Scratch& scratch,
                                       absl::Span<const Visit> visits,
                                       int output, const Placement& placement) {
  const Addresses* whole =
      inputs_[inputs_.size() == 1 ? 0 : output]->Locate(scratch, visits);
  if (!IsDense(whole)) return nullptr;
  Addresses& part = outputs_[output];
  part.pitch = placement.pitch;
  part.starts.resize(visits.size());
  std::ranges::transform(
      whole->starts, part.starts.begin(),
      [offset = placement.offset](const std::byte* at) { return at + offset; });
  return &part;
}

bool RunMapper::Compute(Scratch& scratch, absl::Span<const Visit> visits) {
  absl::InlinedVector<const Addresses*, 2> inputs;
  for (const ColumnPtr& input : inputs_) {
    if (!IsDense(inputs.emplace_back(input->Locate(scratch, visits)))) {
      return false;
    }
  }
  absl::InlinedVector<std::byte*, 2> next;
  absl::InlinedVector<int64_t, 2> bytes;
  for (int i = 0; i < std::ssize(outputs_); ++i) {
    const DType dtype = op_.outputs()[i].dtype;
    caller_.result(i).Reset(dtype,
                            caller_.extents[i].WithFirst(std::ssize(visits)));
    next.push_back(caller_.result(i).ref().data);
    bytes.push_back(caller_.extents[i].elements() * ElementBytes(dtype));
    outputs_[i].starts.resize(visits.size());
  }
  const bool random = op_.traits().random;
  for (size_t row = 0; row < visits.size(); ++row) {
    if (row > 0 && visits[row] == visits[row - 1]) {  // Parts of one record.
      for (Addresses& output : outputs_) {
        output.starts[row] = output.starts[row - 1];
      }
      continue;
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      caller_.inputs[i].data = inputs[i]->starts[row];
    }
    if (random) caller_.draws = mapping_.Draws(scratch, visits[row]);
    if (scratch.cancelled()) return false;
    if (absl::Status status = caller_.Run(next); !status.ok()) {
      // Loading the row alone reports it, even if a second call would succeed.
      mapping_.StateIn(scratch).failed = {visits[row], std::move(status)};
      small_ = false;  // The kernel may have changed the caller's extents.
      return false;
    }
    for (size_t i = 0; i < next.size(); ++i) {
      outputs_[i].starts[row] = std::exchange(next[i], next[i] + bytes[i]);
    }
  }
  return true;
}

}  // namespace shapeline::internal
