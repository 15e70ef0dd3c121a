#include "shapeline/pipeline/internal/map/op_caller.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "shapeline/base/errors.h"
#include "shapeline/storage/internal/requests/scope.h"

namespace shapeline::internal {
namespace {

bool IsKnown(const Shape& extents) {
  return std::ranges::find(extents, kAny) == extents.end();
}

}  // namespace

OpCaller::OpCaller(const BoundOp& op)
    : inputs(op.inputs().size()),
      op_(op),
      results_(op.outputs().size()),
      written_(op.outputs().size()) {}

absl::Status OpCaller::Run(absl::Span<std::byte* const> destinations) {
  destinations_ = destinations;
  SL_RETURN_IF_ERROR(Call(nullptr));
  return CheckOutputs();
}

absl::Status OpCaller::Measure(Counts& counts) {
  destinations_ = {};
  SL_RETURN_IF_ERROR(Call(&counts));
  if (!std::ranges::all_of(extents, IsKnown)) {
    return Invalid("the kernel did not give its outputs' extents");
  }
  return Written(0) ? CheckOutputs() : absl::OkStatus();
}

absl::StatusOr<bool> OpCaller::CheckAndRun(Counts& counts) {
  Shapes shapes;
  for (const TensorRef& input : inputs) shapes.push_back(input.shape);
  SL_ASSIGN_OR_RETURN(const bool kept, op_.Keeps(shapes, counts));
  if (!kept) return false;
  SL_RETURN_IF_ERROR(
      op_.Extents(Purpose::kLoad, shapes, nullptr, draws, extents));
  const bool measured = op_.traits().sizing == Sizing::kMeasured;
  if (measured) SL_RETURN_IF_ERROR(Measure(counts));
  // Measuring may have produced the outputs.
  if (!measured || !Written(0)) SL_RETURN_IF_ERROR(Run());
  if (window_kernel_ != nullptr) window_kernel_->CountLoaded(counts);
  return true;
}

WindowKernel* OpCaller::window_kernel() {
  if (kernel_ != nullptr) return window_kernel_;
  // A kernel that cannot be made reports that when it is run.
  Guard([this] {
    MakeKernel();
    return absl::OkStatus();
  }).IgnoreError();
  return window_kernel_;
}

MutableTensorRef OpCaller::output(int index) {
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

void OpCaller::SetExtents(int index, const Shape& found) {
  misuse_.Update(op_.CheckExtents(index, extents.at(index), found));
  // The kernel will write that much, whatever was planned.
  if (!misuse_.ok()) destinations_ = {};
  extents[index] = found;
}

Random& OpCaller::random() {
  if (!op_.traits().random) {
    throw std::logic_error(
        "the kernel draws, but the op's traits are not random");
  }
  return draws;
}

void OpCaller::MakeKernel() {
  kernel_ = op_.op().MakeKernel(op_.inputs());
  if (kernel_ == nullptr) throw std::logic_error("MakeKernel returned null");
  window_kernel_ = dynamic_cast<WindowKernel*>(kernel_.get());
}

inline absl::Status OpCaller::Call(Counts* measuring) {
  ++calls_;
  const auto call = [&] {
    return Guard([&] {
      if (kernel_ == nullptr) MakeKernel();
      return measuring != nullptr ? kernel_->Measure(*this, *measuring)
                                  : kernel_->Run(*this);
    });
  };
  absl::Status status =
      op_.traits().opens_path ? OrStorageFailure(call) : call();
  // Any function may open a file, and reword the error.
  const StorageScope* const scope =
      status.ok() ? nullptr : StorageScope::Current();
  if (scope != nullptr && !scope->failure.ok() && !IsFatal(status) &&
      !ExceptionOf(status)) {
    status = std::exchange(scope->failure, absl::OkStatus());
  }
  if (!status.ok() || !misuse_.ok()) status = Explain(std::move(status));
  return status;
}

absl::Status OpCaller::Explain(absl::Status error) {
  if (!misuse_.ok()) return std::exchange(misuse_, absl::OkStatus());
  if (!absl::IsResourceExhausted(error)) return error;
  int64_t bytes = 0;
  for (const TensorRef& input : inputs) bytes += input.bytes();
  const auto type = [](const TensorRef& input) {
    return Cat(input.dtype, input.shape);
  };
  return CausedBy(
      {error.code(),
       Cat(error.message(), "; its input is ", Join(inputs, ", ", type), " of ",
           CountOf(bytes, "byte"), ", and its output has the extents ",
           Join(extents, ", "))},
      error);
}

absl::Status OpCaller::CheckOutputs() {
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
