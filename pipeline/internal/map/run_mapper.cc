#include "shapeline/pipeline/internal/map/run_mapper.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"

namespace shapeline::internal {

RunMapper::RunMapper(const BoundOp& op, absl::Span<const ColumnPtr> inputs)
    : op_(op), inputs_(inputs), runner_(op), outputs_(op.outputs().size()) {
  // Beyond this, one more copy costs more than a run saves.
  constexpr int64_t kMostBytes = 1024;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<Shape> extents = FixedExtents(op.inputs()[i]);
    small_ &= extents.has_value();
    runner_.inputs[i] = {inputs[i]->dtype(), nullptr,
                         extents.value_or(Shape())};
  }
  const WindowKernel* kernel = runner_.window_kernel();
  for (const FieldSpec& output : op.outputs()) {
    const std::optional<Shape> extents = FixedExtents(output);
    small_ &= extents && output.dtype != DType::kString &&
              extents->elements() * ElementBytes(output.dtype) <= kMostBytes;
    runner_.extents.push_back(extents.value_or(Shape()));
    const size_t index = placements_.size();
    placements_.push_back(
        kernel == nullptr
            ? std::nullopt
            : kernel->Within(op.inputs()[inputs.size() == 1 ? 0 : index],
                             output, static_cast<int>(index)));
  }
  small_ &= !op.traits().opens_path;
}

const Addresses* RunMapper::Locate(
    Scratch& scratch, absl::Span<const Visit> visits, int output,
    absl::FunctionRef<Random(const Visit&)> draws) {
  if (const std::optional<Placement>& placement = placements_[output]) {
    return LocatePart(scratch, visits, output, *placement);
  }
  if (!small_) return nullptr;
  if (visits.empty() || !SameVisits(visits, computed_)) {
    computed_.clear();
    if (!Compute(scratch, visits, draws)) return nullptr;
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

bool RunMapper::Compute(Scratch& scratch, absl::Span<const Visit> visits,
                        absl::FunctionRef<Random(const Visit&)> draws) {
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
    runner_.result(i).Reset(dtype,
                            runner_.extents[i].WithFirst(std::ssize(visits)));
    next.push_back(runner_.result(i).ref().data);
    bytes.push_back(runner_.extents[i].elements() * ElementBytes(dtype));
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
      runner_.inputs[i].data = inputs[i]->starts[row];
    }
    if (random) runner_.draws = draws(visits[row]);
    if (scratch.cancelled()) return false;
    if (!runner_.Run(next).ok()) {
      small_ = false;  // The kernel may have changed the runner's extents.
      return false;
    }
    for (size_t i = 0; i < next.size(); ++i) {
      outputs_[i].starts[row] = std::exchange(next[i], next[i] + bytes[i]);
    }
  }
  return true;
}

}  // namespace shapeline::internal
