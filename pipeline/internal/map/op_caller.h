#pragma once

#include <memory>
#include <vector>

#include "shapeline/pipeline/internal/map/bound_op.h"
#include "shapeline/pipeline/internal/map/window_kernel.h"

namespace shapeline::internal {

// How datasets and streams call an op: one thread's kernel, with memory for its
// outputs. It holds the kernel to what the op declared, and throws nothing.
class OpCaller final : private KernelCall {
 public:
  explicit OpCaller(const BoundOp& op);

  // Set these before Run or Measure. Extents that are kAny are the kernel's to
  // give.
  std::vector<TensorRef> inputs;
  Shapes extents;
  Random draws{0};

  // With `destinations`, one for each output, the outputs go there.
  absl::Status Run(absl::Span<std::byte* const> destinations = {});

  // Completes `extents`.
  absl::Status Measure(Counts& counts);

  // For a record that no plan has seen: the op's check, its extents rule or its
  // measurement, and its kernel. It sets `extents`, and gives false for a
  // record that the op drops.
  absl::StatusOr<bool> CheckAndRun(Counts& counts);

  // After Measure: whether it has produced the outputs too.
  bool has_results() const { return Written(0); }

  // After Run without destinations, or if it has_results.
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
  [[gnu::cold]] absl::Status Explain(absl::Status error);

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
