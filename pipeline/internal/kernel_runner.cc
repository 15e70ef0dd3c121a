#include "shapeline/pipeline/internal/kernel_runner.h"

#include <algorithm>
#include <stdexcept>

#include "shapeline/pipeline/internal/errors.h"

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

absl::Status KernelRunner::Run(const MutableTensorRef* destination) {
  destination_ = destination;
  SL_RETURN_IF_ERROR(Call(nullptr));
  return CheckOutputs();
}

absl::Status KernelRunner::Measure(Counts& counts) {
  destination_ = nullptr;
  SL_RETURN_IF_ERROR(Call(&counts));
  if (!std::ranges::all_of(extents, IsKnown)) {
    return Invalid("the kernel did not give its outputs' extents");
  }
  return written_.front() != 0 ? CheckOutputs() : absl::OkStatus();
}

absl::Status KernelRunner::MeasureAndRun(Counts& counts) {
  SL_RETURN_IF_ERROR(Measure(counts));
  return written_.front() != 0 ? absl::OkStatus() : Run();
}

WindowKernel* KernelRunner::window_kernel() {
  // A kernel that cannot be made reports that when it is run.
  Guard([this] {
    MakeKernel();
    return absl::OkStatus();
  }).IgnoreError();
  return window_kernel_;
}

MutableTensorRef KernelRunner::output(int index) {
  written_.at(index) = 1;
  const DType dtype = op_.outputs()[index].dtype;
  if (destination_ != nullptr)
    return {dtype, destination_->data, extents[index]};
  if (!IsKnown(extents[index])) {
    throw std::logic_error("the kernel must call SetExtents before output");
  }
  results_[index].Reset(dtype, extents[index]);
  return results_[index].ref();
}

void KernelRunner::SetExtents(int index, const Shape& found) {
  misuse_.Update(op_.CheckExtents(index, extents.at(index), found));
  // The kernel will write that much, whatever was planned.
  if (!misuse_.ok()) destination_ = nullptr;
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
  if (kernel_ != nullptr) return;
  kernel_ = op_.op().MakeKernel(op_.inputs());
  if (kernel_ == nullptr) throw std::logic_error("MakeKernel returned null");
  window_kernel_ = dynamic_cast<WindowKernel*>(kernel_.get());
}

absl::Status KernelRunner::Call(Counts* measuring) {
  std::ranges::fill(written_, 0);
  misuse_ = absl::OkStatus();
  const absl::Status status = Guard([&] {
    MakeKernel();
    return measuring != nullptr ? kernel_->Measure(*this, *measuring)
                                : kernel_->Run(*this);
  });
  return misuse_.ok() ? status : misuse_;
}

absl::Status KernelRunner::CheckOutputs() {
  for (int index = 0; index < std::ssize(written_); ++index) {
    const FieldSpec& field = op_.outputs()[index];
    if (written_[index] == 0) {
      return Invalid("the kernel did not write ", Quote(field.name));
    }
    if (field.range) SL_RETURN_IF_ERROR(CheckRange(field, output(index)));
  }
  return absl::OkStatus();
}

}  // namespace shapeline::internal
