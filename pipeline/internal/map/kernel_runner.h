#pragma once

#include <memory>
#include <vector>

#include "shapeline/pipeline/internal/map/bound_op.h"
#include "shapeline/pipeline/internal/map/window_kernel.h"

namespace shapeline::internal {

// One thread's kernel of an op, with memory for its outputs. It holds the
// kernel to what the op declared.
class KernelRunner final : private KernelCall {
 public:
  explicit KernelRunner(const BoundOp& op);

  // Set these before Run or Measure. Extents that are kAny are the kernel's to
  // give.
  std::vector<TensorRef> inputs;
  Shapes extents;
  Random draws{0};

  // With `destinations`, one for each output, the outputs go there.
  absl::Status Run(absl::Span<std::byte* const> destinations = {});

  // Completes `extents`.
  absl::Status Measure(Counts& counts);

  // Measures, and runs unless that has already produced the outputs.
  absl::Status MeasureAndRun(Counts& counts);

  // After Run without destinations.
  Tensor& result(int index) { return results_[index]; }

  // Null unless the kernel is one.
  WindowKernel* window_kernel();

 private:
  TensorRef input(int index) const override { return inputs.at(index); }
  MutableTensorRef output(int index) override;
  void SetExtents(int index, const Shape& found) override;
  Random& random() override;

  bool Written(int index) const { return written_[index] == calls_; }
  void MakeKernel();
  absl::Status Call(Counts* measuring);
  absl::Status CheckOutputs();

  const BoundOp& op_;
  std::unique_ptr<Kernel> kernel_;
  WindowKernel* window_kernel_ = nullptr;
  std::vector<Tensor> results_;
  int64_t calls_ = 0;
  std::vector<int64_t> written_;  // For each output, by which call.
  absl::Span<std::byte* const> destinations_;
  absl::Status misuse_;
};

}  // namespace shapeline::internal
