#include "shapeline/pipeline/internal/map/kernel_runner.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "shapeline/base/errors.h"

namespace shapeline::internal {
namespace {

bool IsKnown(const Shape& extents) {
  return std::ranges::find(extents, kAny) == extents.end();
}

}  // namespace

KernelRunner::KernelRunner(const BoundOp& op)
    : inputs(op.inputs().size()),
      op_(op),
      results_(op.outputs().size()),
      written_(op.outputs().size()) {}

absl::Status KernelRunner::Run(absl::Span<std::byte* const> destinations) {
  destinations_ = destinations;
  SL_RETURN_IF_ERROR(Call(nullptr));
  return CheckOutputs();
}

absl::Status KernelRunner::Measure(Counts& counts) {
  destinations_ = {};
  SL_RETURN_IF_ERROR(Call(&counts));
  if (!std::ranges::all_of(extents, IsKnown)) {
    return Invalid("the kernel did not give its outputs' extents");
  }
  return Written(0) ? CheckOutputs() : absl::OkStatus();
}

absl::Status KernelRunner::MeasureAndRun(Counts& counts) {
  SL_RETURN_IF_ERROR(Measure(counts));
  return Written(0) ? absl::OkStatus() : Run();
}

WindowKernel* KernelRunner::window_kernel() {
  if (kernel_ != nullptr) return window_kernel_;
  // A kernel that cannot be made reports that when it is run.
  Guard([this] {
    MakeKernel();
    return absl::OkStatus();
  }).IgnoreError();
  return window_kernel_;
}

MutableTensorRef KernelRunner::output(int index) {
  written_.at(index) = calls_;
  const DType dtype = op_.outputs()[index].dtype;
  if (!destinations_.empty()) {
    return {dtype, destinations_[index], extents[index]};
  }
  if (!IsKnown(extents[index])) {
    throw std::logic_error("the kernel must call SetExtents before output");
  }
  results_[index].Reset(dtype, extents[index]);
  return results_[index].ref();
}

void KernelRunner::SetExtents(int index, const Shape& found) {
  misuse_.Update(op_.CheckExtents(index, extents.at(index), found));
  // The kernel will write that much, whatever was planned.
  if (!misuse_.ok()) destinations_ = {};
  extents[index] = found;
}

Random& KernelRunner::random() {
  if (!op_.traits().random) {
    throw std::logic_error(
        "the kernel draws, but the op's traits are not random");
  }
  return draws;
}

void KernelRunner::MakeKernel() {
  kernel_ = op_.op().MakeKernel(op_.inputs());
  if (kernel_ == nullptr) throw std::logic_error("MakeKernel returned null");
  window_kernel_ = dynamic_cast<WindowKernel*>(kernel_.get());
}

absl::Status KernelRunner::Call(Counts* measuring) {
  ++calls_;
  absl::Status status = Guard([&] {
    if (kernel_ == nullptr) MakeKernel();
    return measuring != nullptr ? kernel_->Measure(*this, *measuring)
                                : kernel_->Run(*this);
  });
  if (!misuse_.ok()) status = std::exchange(misuse_, absl::OkStatus());
  return status;
}

absl::Status KernelRunner::CheckOutputs() {
  for (int index = 0; index < std::ssize(written_); ++index) {
    const FieldSpec& field = op_.outputs()[index];
    if (!Written(index)) {
      return Invalid("the kernel did not write ", Quote(field.name));
    }
    if (field.range) SL_RETURN_IF_ERROR(CheckRange(field, output(index)));
  }
  return absl::OkStatus();
}

}  // namespace shapeline::internal
